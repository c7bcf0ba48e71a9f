import json

import pytest
from ansible_collections.gpufabric.stack.plugins.plugin_utils._report import history
from ansible_collections.gpufabric.stack.plugins.plugin_utils._report.files import load_report, save_report
from support.fleet import observation
from support.gpu_diagnosis import report_of

from gpufabric._cli import main

LOST = {"lost_gpus": [{"pci": "0000:2a:00.0", "reason": "it fell off the bus"}]}
KEPT = ("fleet.json", "fleet.html", "report.prom", "history.json")


@pytest.fixture
def run(tmp_path):
    def run(names, bad="", mode="verify", whole=False, dry=False, components="none"):
        nodes = {name: observation(LOST if name in bad else None, gpufabric_components=components) for name in names}
        report = {**report_of(nodes, mode), "scope": {"whole": whole, "nodes": len(names)}}
        for stage in ({**report_of(nodes, "early"), "scope": report["scope"]}, report):
            save_report(stage, tmp_path, None, dry)
        return report

    run("abc", whole=True)
    return run


def statuses(folder):
    return {name: host["status"] for name, host in load_report(folder / "fleet.json")["hosts"].items()}


def test_a_limited_run_updates_only_its_own_nodes(run, tmp_path):
    run("a", bad="a")
    limited = run("b")
    assert statuses(tmp_path) == {"a": "failed", "b": "ready", "c": "ready"}
    assert (limited["changes"]["items"], load_report(tmp_path / "fleet.json")["ok"]) == ([], False)
    assert 'gpufabric_node_status{node="a",status="failed"} 1' in (tmp_path / "report.prom").read_text()
    assert list(load_report(tmp_path / "report.json")["hosts"]) == ["b"]


def test_a_dry_run_touches_neither_the_fleet_nor_what_the_next_run_is_compared_with(run, tmp_path):
    run("a", bad="a")
    before = [(tmp_path / name).read_text() for name in KEPT]
    run("abc", mode="check", whole=True, dry=True)
    assert [(tmp_path / name).read_text() for name in KEPT] == before
    assert {"subject": "status", "before": "failed", "after": "ready", "hosts": ["a"]} in run("abc")["changes"]["items"]


def test_a_node_leaves_only_with_a_run_that_has_the_whole_fleet(run, tmp_path):
    run("ab")
    assert set(statuses(tmp_path)) == set("abc")
    run("ab", whole=True)
    assert set(statuses(tmp_path)) == set("ab")


def test_a_proof_does_not_take_back_what_it_has_not_looked_for(run, tmp_path):
    run("a", components="job_env")
    assert run("a", mode="prove")["changes"]["items"] == []
    assert statuses(tmp_path)["a"] == "degraded"


def test_the_history_is_bounded_and_the_command_shows_it(run, tmp_path, capsys, monkeypatch):
    monkeypatch.setattr(history, "MOST_EVENTS", 4)
    for turn in range(3):
        run("a", bad="" if turn % 2 else "a")
    assert len(history.read_history(tmp_path)["a"]) == 4
    run("b")
    assert main(["report", str(tmp_path), "--node", "a"]) == 0
    shown = capsys.readouterr().out
    assert ("[gpu_lost]" in shown, "verify: status: ready -> failed" in shown) == (True, True)
    assert main(["report", str(tmp_path), "--node", "z"]) == 2


def test_a_damaged_fleet_is_kept_aside(run, tmp_path):
    (tmp_path / "fleet.json").write_text("{")
    run("a")
    assert ((tmp_path / "fleet.json.damaged").read_text(), list(statuses(tmp_path))) == ("{", ["a"])
    assert json.loads((tmp_path / "fleet.json").read_text())["hosts"]["a"]["mode"] == "verify"
