"""Inputs as people have them."""

import gzip
import os
import pickle

import pytest
from ansible_collections.gpufabric.stack.plugins.plugin_utils._explain import dumps
from ansible_collections.gpufabric.stack.plugins.plugin_utils._explain.logs import explain_logs
from ansible_collections.gpufabric.stack.plugins.plugin_utils._explain.records import Unreadable
from ansible_collections.gpufabric.stack.plugins.plugin_utils._explain.rules import rules
from hypothesis import given
from hypothesis import strategies as st
from support.explained import JOB_LOGS, assert_right

STALLS = (JOB_LOGS / "stalls/job.log").read_bytes()
DUMP = (JOB_LOGS / "stalls/trace_1").read_bytes()
BINARY = bytes(range(256)) * 4


def explain(folder, **files):
    for name, data in files.items():
        (folder / name).write_bytes(data)
    return explain_logs([str(folder / name) for name in files], {})


def prefixed(prefix):
    return b"".join(prefix + line for line in STALLS.splitlines(keepends=True))


@pytest.mark.parametrize(
    "data",
    [
        gzip.compress(STALLS, mtime=0),
        gzip.compress(STALLS, mtime=0)[:-30],
        b"\xef\xbb\xbf" + STALLS.replace(b"\n", b"\r\n"),
        STALLS.decode().encode("utf-16"),
        prefixed(b"[pod/job-0/main] 2026-12-27T13:16:12.1Z  0: \x1b[36m(Worker pid=7)\x1b[0m [default0]:"),
        prefixed(b" 50%|\xe2\x96| 1/2 [00:01<00:01]\r"),
    ],
    ids=["gzip", "cut gzip", "Windows", "PowerShell", "prefixes", "progress bars"],
)
def test_forms_of_one_log(data, tmp_path):
    assert_right("stalls", explain(tmp_path, log=data))


@pytest.mark.parametrize(
    ("data", "why"),
    [
        (b"", "empty"),
        (b"\0\n ", "empty"),
        (BINARY, "not text"),
        (gzip.compress(b"fine\n" * 9, mtime=0)[:-9], "cut short"),
    ],
)
def test_what_cannot_be_read_is_not_called_healthy(data, why, tmp_path):
    with pytest.raises(Unreadable, match=why):
        explain(tmp_path, log=data)
    [finding] = explain(tmp_path, log=data, other=b"step 1\n")["findings"]
    assert (finding["id"], finding["severity"], why in finding["evidence"]) == ("log_not_read", "warning", True)


def test_a_folder_may_hold_other_things(tmp_path):
    with pytest.raises(Unreadable):
        explain_logs([str(tmp_path)], {})
    explain(tmp_path, out=b"step 1\n", err=b"", weights=BINARY)
    os.mkfifo(tmp_path / "pipe")
    (tmp_path / "loop").symlink_to(tmp_path)
    [finding] = explain_logs([str(tmp_path)], {})["findings"]
    assert (finding["severity"], len(finding["evidence"].splitlines())) == ("info", 2)


class MakesFolder:
    def __init__(self, path):
        self.path = path

    def __reduce__(self):
        return os.mkdir, (str(self.path),)


def test_a_pickle_runs_no_code(tmp_path):
    with pytest.raises(Unreadable, match="names Python code"):
        explain(tmp_path, trace_0=pickle.dumps({"pg_config": MakesFolder(tmp_path / "ran")}))
    assert not (tmp_path / "ran").exists()


def test_a_dump_has_limits_and_needs_its_rank(tmp_path, monkeypatch):
    with pytest.raises(Unreadable, match="index is larger"):
        explain(tmp_path, trace_0=b"\x80\x02X\x09\0\0\0pg_configr\xff\xff\xff\x00.")
    with pytest.raises(Unreadable, match="does not end in its rank"):
        explain(tmp_path, trace=DUMP)
    monkeypatch.setattr(dumps, "LARGEST_DUMP", 100)
    with pytest.raises(Unreadable, match="dump of more than"):
        explain(tmp_path, trace_0=DUMP)


@given(st.integers(2, len(DUMP) - 1), st.binary(max_size=3))
def test_a_damaged_dump_is_read_or_refused(at, damage):
    try:
        outcome = dumps.read_dump([DUMP[:at] + damage + DUMP[at + 1 :]])["entries"]
    except Unreadable as error:
        outcome = str(error)
    assert isinstance(outcome, list) or "no sound flight-recorder dump" in outcome


def test_a_report_turns_an_address_into_the_node_whose_fault_it_confirms(tmp_path):
    (tmp_path / "job.log").write_text(f"gpu01:1:2 [0] {rules()['socket_unreachable'].example}\n")
    blocked = {"id": "firewall_blocks_jobs", "summary": "", "evidence": "ufw", "remedy": "Open it."}
    facts = {"host_health": {"network": {"addresses": ["192.0.2.2"]}}}
    hosts = {"gpu01": {"facts": None, "findings": []}, "gpu07": {"facts": facts, "findings": [blocked]}}
    (found,) = explain_logs([str(tmp_path)], hosts)["findings"]
    assert ("gpu07" in found["hosts"], "gpu07 has firewall_blocks_jobs" in found["evidence"]) == (True, True)
