"""Reports that come from files. The code of 02f2950 wrote those in support/released_reports, and their outputs."""

import copy
import json
import re
from functools import reduce
from operator import getitem
from pathlib import Path
from typing import get_args, get_origin, get_type_hints, is_typeddict

import pytest
from ansible_collections.gpufabric.stack.plugins.plugin_utils._config.settings import SettingError
from ansible_collections.gpufabric.stack.plugins.plugin_utils._report.files import load_report, save_report
from ansible_collections.gpufabric.stack.plugins.plugin_utils._report.stored import ShownFacts, ShownPeerProbe
from support.reports import built, node

from gpufabric import Change, Error, Report
from gpufabric._report import FORMATS

RELEASED = Path(__file__).parents[3] / "support/released_reports"


@pytest.fixture
def sound():
    return json.loads((RELEASED / "sound.json").read_text())


def outputs(data):
    return {name: Report(data).render(name) for name in FORMATS}


@pytest.mark.parametrize("name", ["sound.json", "garbled.json"])
def test_a_report_of_the_first_release_opens_whole_renders_and_compares(name, tmp_path):
    report, stored = Report.load(RELEASED / name), json.loads((RELEASED / name).read_text())
    assert all(host in text for host in stored["hosts"] for text in (report.render("html"), report.render("junit")))
    assert report.data == stored
    assert [host.facts for host in report.hosts.values()] == [host["facts"] for host in stored["hosts"].values()]
    assert report.changes_since(Report.load(RELEASED / name)) == []
    later = built(dict.fromkeys(stored["hosts"], node()))
    changes = load_report(save_report(later, tmp_path, str(RELEASED / name)))["changes"]["items"]
    assert {"subject": "status", "before": "failed", "after": "ready"}.items() <= next(
        item for item in changes if item["before"] == "failed"
    ).items()


def test_it_says_what_the_first_release_said(sound):
    nodes, rest = (RELEASED / "sound.txt").read_text().split("\n\n", 1)  # the problems have moved above the nodes
    assert outputs(sound)["summary"] == rest.replace("\nfailed      gpu01", f"\n{nodes}\n\nfailed      gpu01")
    assert set(outputs(sound)["prometheus"].splitlines()) >= set((RELEASED / "sound.prom").read_text().splitlines())


def test_of_a_garbled_node_only_the_garbled_part_is_not_shown():
    report = Report.load(RELEASED / "garbled.json")
    assert report.hosts["receipt"].components["job_env"].installed == "[1]"
    assert re.findall(r'node_gpus{node="(\w+)"', report.render("prometheus")) == ["receipt", "pair"]
    assert re.findall(r"probed +(\S+) +peer access", report.render()) == ["receipt"]


def only(record, value):
    """value, less every key that the record does not require."""
    if value is None:
        return None
    if is_typeddict(record):
        return {key: only(get_type_hints(record)[key], value[key]) for key in record.__required_keys__}
    if get_origin(record) is list:
        return [only(get_args(record)[0], item) for item in value]
    return next((only(part, value) for part in get_args(record) if is_typeddict(part)), value)


def test_nothing_is_read_of_facts_and_probes_but_what_was_checked(sound):
    bare = copy.deepcopy(sound)
    for host in bare["hosts"].values():
        host.update(facts=only(ShownFacts, host["facts"]), peer_access=only(ShownPeerProbe, host["peer_access"]))
    assert outputs(bare) == outputs(sound)
    bare["hosts"]["gpu02"]["facts"]["driver"]["version"] = "570.1"
    assert Report(sound).changes_since(Report(bare)) == [Change("driver", "570.1", "580.178.04", ["gpu02"])]


def with_added_keys(value, is_record=True):
    if isinstance(value, list):
        return [with_added_keys(item) for item in value]
    if not isinstance(value, dict):
        return value
    by_name = ("hosts", "counts", "components", "unknown")
    added = {key: with_added_keys(item, key not in by_name) for key, item in value.items()}
    return {**added, "added": [1]} if is_record else added


def test_keys_of_a_later_release_are_let_through(sound):
    later = with_added_keys(sound)
    assert outputs(later) == outputs(sound)
    assert Report(later).query("hosts.gpu01.findings[0].added") == [1]
    assert Report(later).changes_since(Report(sound)) == []


@pytest.mark.parametrize(
    ("place", "value", "expected"),
    [
        (("hosts", "gpu01", "status"), "fine", "'unreachable' or 'failed'"),
        (("hosts", "gpu01", "findings", 1, "evidence"), 5, "text"),
        (("hosts", "gpu02", "components"), [], "an object"),
        (("hosts", "gpu03"), None, "an object"),
        (("fabric", "pairs", 0, "gbps"), "fast", "a number"),
        (("time",), "yesterday", "a time"),
        (("ok",), "false", "true or false"),
    ],
)
def test_a_damaged_report_is_refused_with_the_place(sound, tmp_path, place, value, expected):
    reduce(getitem, place[:-1], sound)[place[-1]] = value
    (tmp_path / "report.json").write_text(json.dumps(sound))
    message = re.escape(f"report.json is damaged: {'.'.join(map(str, place))} is {value!r}, and should be {expected}")
    with pytest.raises(SettingError, match=message):
        load_report(tmp_path / "report.json")
    with pytest.raises(Error, match=message):
        Report.load(tmp_path)


@pytest.mark.parametrize("names", [[], ["hosts"], ["gpu01", 'é"']])
def test_the_file_is_the_report(tmp_path, names):
    report = built(dict.fromkeys(names, node()))
    assert save_report(report, tmp_path, None).read_text() == json.dumps(report)


def test_a_damaged_last_report_does_not_stop_the_next_run(sound, tmp_path):
    (tmp_path / "report.json").write_text(json.dumps({**sound, "counts": None}))
    for mode in ("early", "verify"):
        path = save_report(built({"gpu01": node()}, mode), tmp_path, None)
    assert load_report(path)["changes"] is None
