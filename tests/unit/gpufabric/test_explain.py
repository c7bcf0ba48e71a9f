"""The command and the call, and what a report adds."""

import io
import json
import sys

import pytest
from support.explained import JOB_LOGS
from support.manual import ROOT, blocks, missing_lines

import gpufabric
from gpufabric._cli import main

RELEASED = ROOT / "tests/support/released_reports"
NO_ANSWER = "gpu01.example.org:8:9 [0] NCCL WARN NET/IB: Got completion from peer {}<48211> with status=12 hca mlx5_1"


@pytest.fixture
def run(capsys, monkeypatch):
    def run(*words, given=b""):
        monkeypatch.setattr(sys, "stdin", io.TextIOWrapper(io.BufferedReader(io.BytesIO(given))))
        return main(["explain", *map(str, words)]), *capsys.readouterr()

    return run


@pytest.fixture
def report():
    """The first release's, with healthy nodes that each have LIDs of their own."""
    data = json.loads((RELEASED / "sound.json").read_text())
    sound = json.dumps({**data["hosts"]["gpu01"], "findings": [], "hidden": [], "waived": []})
    for number, name in enumerate(data["hosts"], 1):
        data["hosts"][name] = entry = json.loads(sound)
        entry["facts"]["os"]["hostname"] = name
        entry["facts"]["rdma"]["ports"][0]["lid"] = 10 * number
        gids = {"mlx5_0:1": {"address": f"0000:0000:0000:0000:0000:ffff:c000:020{number}"}}
        entry["facts"]["host_health"]["variables"] = {"NCCL_IB_GID_INDEX": {"gids": gids}}
    return gpufabric.Report(data)


def first(tmp_path, report, *lines):
    (tmp_path / "log").write_text("\n".join(lines))
    return gpufabric.explain(tmp_path / "log", report)["findings"][0]


def test_exit_codes(run, tmp_path):
    (tmp_path / "empty").touch()
    healthy, failed = JOB_LOGS / "healthy", JOB_LOGS / "stalls"
    cases = [(healthy,), (failed,), (tmp_path / "none",), (tmp_path / "empty",), (healthy, tmp_path / "empty"), ()]
    assert [run(*case)[0] for case in cases] == [0, 1, 2, 2, 2, 2]
    assert run(healthy, "--report", tmp_path)[0] == 2


def test_json_is_what_the_call_returns(run):
    printed = json.loads(run("--json", JOB_LOGS / "raises")[1])
    assert printed == gpufabric.explain([JOB_LOGS / "raises"])
    assert list(printed["findings"][0]) == ["id", "severity", "summary", "evidence", "remedy", "hosts"]


def test_standard_input_stays_text(run):
    code, out, _err = run("-", given=b"ValueError: {{ 7*7 }} \x1bc\xc2\x9b2J https://me:s3cret@example.org/\n")
    assert (code, "\x1b" in out, "\x9b" in out) == (1, False, False)
    assert "(standard input):1: ValueError: {{ 7*7 }}  c 2J https://***@example.org/" in out


def test_an_id_prints_its_entry_even_beside_a_file_of_that_name(run, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "gpu_lost").write_text("ValueError: no")
    code, out, err = run("gpu_lost")
    assert (code, out.startswith("gpu_lost (error): "), "write ./gpu_lost" in err) == (0, True, True)
    assert run("./gpu_lost")[0] == 1
    assert "Source: NCCL" in run("duplicate_gpu")[1]
    assert run("duplicate_gpus")[::2] == (
        2,
        "gpufabric: there is no file or finding duplicate_gpus: did you mean duplicate_gpu?\n",
    )


@pytest.mark.parametrize("name", ["sound.json", "garbled.json"])
def test_the_first_releases_reports_work(name, tmp_path):
    assert first(tmp_path, RELEASED / name, NO_ANSWER.format("192.0.2.2"))["id"] == "ib_retries_exceeded"


def test_a_report_turns_addresses_into_names(tmp_path, report):
    assert first(tmp_path, report, NO_ANSWER.format("192.0.2.3"))["hosts"] == ["gpu01", "gpu03"]
    ucx = "[gpu01:4711:0:4711] ib_mlx5_log.c:171  RC QP 0x1a wqe[0]: SEND --e [rqpn 0x2b rlid={}]"
    assert first(tmp_path, report, ucx.format(20))["hosts"] == ["gpu01", "gpu02"]
    assert first(tmp_path, report, ucx.format(2))["summary"].endswith("with the peer LID 2)")  # all three have it


def test_a_finding_of_the_peer_settles_whose_fault_it_is(tmp_path, report):
    lines = ["[rank9]: ValueError: no", NO_ANSWER.format("192.0.2.2")]
    assert first(tmp_path, report, *lines)["id"] == "unknown_failure"
    down = {
        "id": "rail_without_link",
        "severity": "error",
        "summary": "no link",
        "evidence": "mlx5_0",
        "remedy": "Plug.",
    }
    report.data["hosts"]["gpu02"]["findings"] = [down]
    finding = first(tmp_path, report, *lines)
    assert (finding["id"], finding["hosts"]) == ("ib_retries_exceeded", ["gpu02"])
    assert finding["evidence"].endswith("the report: gpu02 has rail_without_link: no link: mlx5_0")
    assert finding["remedy"].startswith("On gpu02: Plug.")


def test_the_nodes_own_facts_settle_it_too(tmp_path, report):
    assert first(tmp_path, report, "gpu01:1:1 [0] NCCL INFO NET/IB : No device found.")["severity"] == "warning"
    xid = "Dec 27 03:12:09 gpu02 kernel: NVRM: Xid (PCI:0000:2a:00): 79, GPU has fallen off the bus."
    assert first(tmp_path, report, xid)["summary"].endswith("Xid 79 (gpu02, GPU 1 at 0000:2a:00)")
    report.data["hosts"]["gpu01"]["facts"]["rdma"]["ports"][1].update(active=False, state="1: DOWN")
    finding = first(tmp_path, report, NO_ANSWER.format("192.0.2.2"))
    assert (finding["hosts"], "mlx5_1 of gpu01 is not active" in finding["evidence"]) == (["gpu01"], True)


def test_the_guide_shows_what_is_printed(run, monkeypatch):
    """It needs no node, so it is followed here as well as in the lab."""
    monkeypatch.chdir(ROOT)
    commands = [one for block in blocks((ROOT / "docs/explain-a-failed-job.md").read_text()) for one in block.commands]
    assert commands
    for command in commands:
        code, out, _err = run(*command.line.partition("#")[0].split()[2:])
        assert (code, missing_lines(command.shown, out)) == (command.exit_code, [])
