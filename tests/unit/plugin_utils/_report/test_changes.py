import json

import pytest
from ansible_collections.gpufabric.stack.plugins.module_utils._base.finding import Finding
from ansible_collections.gpufabric.stack.plugins.plugin_utils._config.settings import (
    SettingError,
)
from ansible_collections.gpufabric.stack.plugins.plugin_utils._report.compare import compare
from ansible_collections.gpufabric.stack.plugins.plugin_utils._report.files import (
    load_report,
    retire_report,
    save_report,
)
from ansible_collections.gpufabric.stack.plugins.plugin_utils._report.summary import summarize
from support.made_up_reports import node, report


def test_two_reports_are_compared():
    before = report({"a": node(), "b": node(), "gone": node()})
    lost = {"finding": Finding("unreachable", "error", "down").record()}
    after = report({"a": node({"driver.version": "590.1"}), "b": lost})
    assert [list(item.values()) for item in compare(before, after)["items"]] == [
        ["driver", "580.178.04", "590.1", ["a"]],
        ["status", "ready", "unreachable", ["b"]],
        ["finding unreachable", None, "error", ["b"]],
        ["node", "in the run", None, ["gone"]],
    ]


def test_a_run_is_compared_with_the_last_one_that_finished(tmp_path):
    for mode, kernel in (("early", "1"), ("verify", "1"), ("early", "2"), ("early", "3"), ("verify", "3")):
        path = save_report(report({"a": node({"os.kernel": kernel})}, mode), tmp_path, None)
    assert "  a: kernel: 1 -> 3" in summarize(load_report(path))
    path.write_text(json.dumps({"schema": 2, "hosts": {}}))
    with pytest.raises(SettingError, match="later gpufabric"):
        load_report(path)


def having(mode, state="current", **installed):
    made = report({"a": node()})
    entries = {name: {"state": state, "installed": version} for name, version in installed.items()}
    made["mode"], made["hosts"]["a"]["components"] = mode, entries
    return made


@pytest.mark.parametrize(
    ("before", "after", "change"),
    [
        (having("apply", deepep="2", nvshmem="3"), having("rollback", "applied", deepep="1"), ("2", "1")),
        (having("apply", deepep="2", nvshmem="3"), having("uninstall", "applied", deepep=None), ("2", None)),
        (having("apply", deepep="2", nvshmem="3"), having("apply", "applied", deepep="1"), ("2", "1")),
        (having("rollback", deepep="1"), having("verify", deepep="2", nvshmem="3"), ("1", "2")),
        (having("apply", nvshmem="3"), having("apply", "applied", deepep="1", nvshmem="3"), (None, "1")),
    ],
)
def test_a_component_that_a_run_did_not_look_at_has_not_changed(before, after, change):
    assert [list(item.values()) for item in compare(before, after)["items"]] == [["deepep", *change, ["a"]]]


def test_a_rollback_does_not_claim_that_a_fault_is_gone():
    before = having("verify")
    before["hosts"]["a"].update(status="degraded", findings=[Finding("ecc_errors", "warning", "").record()])
    assert compare(before, having("rollback"))["items"] == []


def test_a_refused_run_leaves_no_good_news_in_any_format(tmp_path):
    retire_report(tmp_path)
    assert list(tmp_path.iterdir()) == []
    path = save_report(report({"gpu01": node()}, "verify"), tmp_path, None)
    retire_report(tmp_path)
    with pytest.raises(SettingError, match="missing"):
        save_report(report({"gpu01": node()}, "early"), tmp_path, str(tmp_path / "missing"))
    assert (load_report(path)["ok"], load_report(tmp_path / "previous.json")["ok"]) == (False, True)
    assert "NOT OK (refused):" in summarize(load_report(path))
    texts = {file.suffix: file.read_text() for file in tmp_path.glob("report.*")}
    assert [suffix for suffix, text in texts.items() if "gpu01" in text or "refused" not in text] == []
    assert "gpufabric_report_ok 0" in texts[".prom"]
    assert "<failure" in texts[".xml"]
    assert "The run was refused" in texts[".html"]
