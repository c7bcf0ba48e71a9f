import json

import pytest
from ansible_collections.gpufabric.stack.plugins.module_utils._base.finding import Finding
from ansible_collections.gpufabric.stack.plugins.module_utils._facts.collect import FACT_NAMES, collect
from ansible_collections.gpufabric.stack.plugins.module_utils._operations.catalogue import CATALOGUE
from ansible_collections.gpufabric.stack.plugins.module_utils._operations.diagnose import settle
from ansible_collections.gpufabric.stack.plugins.module_utils._receipts.deferred import note_waiting, read_waiting
from ansible_collections.gpufabric.stack.plugins.plugin_utils._config.expressions import expectations
from ansible_collections.gpufabric.stack.plugins.plugin_utils._config.settings import (
    SettingError,
    given_settings,
    resolve,
)
from ansible_collections.gpufabric.stack.plugins.plugin_utils._diagnosis.criteria import waivers
from ansible_collections.gpufabric.stack.plugins.plugin_utils._planning.planner import plan_fleet
from ansible_collections.gpufabric.stack.plugins.plugin_utils._report.build import build_report
from ansible_collections.gpufabric.stack.plugins.plugin_utils._report.compare import compare
from ansible_collections.gpufabric.stack.plugins.plugin_utils._report.files import load_report, save_report
from ansible_collections.gpufabric.stack.plugins.plugin_utils._report.summary import summarize
from support.fleet import gpus, observation, plan, probed, receipts

NOW, DAY = 1767225600, 86400


def report(observations, mode="verify"):
    records = dict.fromkeys(observations, probed())
    return build_report(plan_fleet(observations, applying=False), records, mode, "2026-01-01T00:00:00+00:00")


def node(facts=None, seen=None, **settings):
    return observation(facts, seen, **{"gpufabric_components": "none", **settings})


def rails(*numbers, rate=400):
    port = {"port": 1, "active": True, "link_layer": "InfiniBand", "rate_gbps": rate, "management": False}
    more = {"gid_index": 0, "driver": "mlx5_core", "pci": None, "netdev": None, "nearest_gpu": 0}
    return {"rdma.ports": [{"device": f"mlx5_{number}", **port, **more} for number in numbers]}


def found(result):
    return {name: ids for name, host in result["hosts"].items() if (ids := [f["id"] for f in host["findings"]])}


def evidence(result, name):
    return "\n".join(finding["evidence"] for finding in result["hosts"][name]["findings"])


def test_the_odd_one_out_is_shown_as_value_and_hosts():
    fleet = {f"gpu{n}": node({"os.kernel": "6.8.0-31"} if n == 3 else None) for n in range(1, 5)}
    result = report({**fleet, "other": node({"gpus": [{**gpus("sm_100")[0], "name": "B200"}], "os.kernel": "6.9"})})
    assert found(result) == {"gpu3": ["drift_software"]}
    assert result["counts"] == {"ready": 5}
    assert "  kernel 6.8.0-31: gpu3 (3 like nodes have 6.8.0-50)" in summarize(result)


def test_x2_unequal_rails_are_a_warning_and_other_names_only_drift():
    result = report({"a": node(rails(0, 3)), "b": node(rails(0, 3)), "c": node(rails(0, 1)), "d": node(rails(0))})
    assert found(result) == {"c": ["drift_software"], "d": ["drift_hardware", "drift_software"]}
    assert "rails: 1 x 400 Gb/s InfiniBand, against 2 x 400 Gb/s InfiniBand on 3" in evidence(result, "d")


def test_without_a_majority_both_are_odd_unless_they_are_told_apart():
    assert set(found(report({"a": node(), "b": node({"gpus": gpus("sm_90", "sm_90")})}))) == {"a", "b"}
    assert not found(report({"a": node(), "b": node({"gpus": gpus("sm_90", "sm_90")}, gpufabric_drift_group="big")}))


def test_a_garbled_node_does_not_stop_the_comparison():
    fleet = {"a": node(), "b": node(), "c": node({"os.kernel": "5.4"}), "d": node({"gpus": [{"arch": "sm_90"}]})}
    assert found(report(fleet))["c"] == ["drift_software"]


def test_mixed_versions_name_the_nodes_left_behind():
    def with_nvshmem(installed, wanted):
        held = receipts(plan(gpufabric_components="nvshmem", nvshmem_version=installed))
        return node(seen={"receipts": held}, gpufabric_components="nvshmem", nvshmem_version=wanted)

    old = with_nvshmem("3.3.24", "3.4.5")
    result = report({"a": with_nvshmem("3.4.5", "3.4.5"), "b": old, "c": old, "d": with_nvshmem("3.3.24", "3.3.24")})
    assert [name for name, ids in found(result).items() if "mixed_versions" in ids] == ["b", "c"]


def test_deferred_work_keeps_its_first_date_and_becomes_a_finding(tmp_path):
    note_waiting(str(tmp_path), ["rdma", "deepep"], [], NOW - 9 * DAY)
    note_waiting(str(tmp_path), ["rdma", "nvshmem"], ["deepep"], NOW - DAY)
    seen = {"waiting": read_waiting(str(tmp_path))}
    assert evidence(report({"a": node(seen=seen, gpufabric_components="rdma,nvshmem")}), "a").endswith(
        "rdma has waited for 9 days"
    )
    patient = node(seen=seen, gpufabric_components="rdma", gpufabric_deferred_days=10)
    assert "deferred_too_long" not in found(report({"a": patient}))["a"]
    note_waiting(str(tmp_path), [], ["rdma", "nvshmem"], NOW)
    assert not list(tmp_path.iterdir())


def test_a_fleet_that_others_set_up_is_not_faulted_for_that():
    theirs = {"python.packages": {"deep-ep": {"version": "1.2.1", "location": "/opt/env/site-packages"}}}
    assert report({"a": observation(theirs)})["counts"] == {"ready": 1}
    assert report({"a": observation(theirs)}, "check")["counts"] == {"degraded": 1}


@pytest.mark.parametrize(
    ("settings", "told"),
    [
        ({"gpufabric_expect_gpus": "8"}, "1, and not 8"),
        ({"gpufabric_expect_active_ports": 3}, "2 of 3"),
        ({"gpufabric_expect_rate_gbps": 800}, "/sys/class/infiniband/mlx5_0/ports/1/rate: 400 Gb/s, below 800"),
        ({"gpufabric_expect_rate_gbps": 800, "gpufabric_expect_active_ports": 1}, "0 of 1 at 800 Gb/s"),
        ({"gpufabric_expect": "\r\ndriver.flavor == 'proprietary'\r\n"}, 'found "open"'),
        ({"gpufabric_expect": {"two": "length(rdma.ports[?active]) > `2`"}}, "two: found 2"),
        ({"gpufabric_expect": ["length(scheduler) > `0`"]}, "cannot be evaluated"),
        ({"gpufabric_expect": ["length(lost_gpus)"]}, "found 0"),
    ],
)
def test_an_unmet_expectation_fails_the_node(settings, told):
    result = report({"a": node(rails(0, 1), **settings)})
    assert result["counts"] == {"failed": 1}
    assert told in evidence(result, "a")


def test_met_expectations_are_silent():
    settings = {"gpufabric_expect_gpus": 1, "gpufabric_expect_active_ports": 2, "gpufabric_expect_rate_gbps": 400}
    expect = ["gpus[0:1] | [0].arch == 'sm_90'", "max_by(rdma.ports, &rate_gbps).active", "!(lost_gpus[].pci)"]
    assert not found(report({"a": node(rails(0, 1), gpufabric_expect=expect, **settings)}))


@pytest.mark.parametrize(
    ("expression", "told"),
    [
        ("length(gpus) == 8", "backticks"),
        ("lenght(gpus) == `8`", "did you mean length"),
        ("length(gpu) == `8`", "did you mean gpus"),
        ('driver.flavor == "open"', "single quotes"),
        ("contains(gpus)", "takes 2"),
        ("gpus[", "bad expression"),
        ("(" * 999, "bad expression"),
        (True, "as text"),
    ],
)
def test_a_bad_expression_is_refused(expression, told):
    with pytest.raises(SettingError, match=told):
        expectations([expression])


def test_the_names_of_the_facts_are_known(tmp_path):
    assert set(collect(sysroot=str(tmp_path))) == set(FACT_NAMES)


def test_a_waiver_keeps_the_finding_with_its_reason():
    result = report({"a": node(gpufabric_expect_gpus=8, gpufabric_waive={"Expected_GPUs": "one is away for repair"})})
    assert result["counts"] == {"ready": 1}
    assert "waived      a  expected_gpus: one is away for repair" in summarize(result)


def test_waivers_add_up_over_groups_and_need_a_known_id_and_a_reason():
    variables = {"gpufabric_waive": {"expected_gpus": "lent"}, "gpufabric_waive_drift_hardware": "old rack"}
    assert set(waivers(resolve(given_settings(variables, lambda value: value)))) == {"expected_gpus", "drift_hardware"}
    for waive, told in (({"expected_gpu": "lent"}, "did you mean expected_gpus"), ({"expected_gpus": True}, "reason")):
        with pytest.raises(SettingError, match=told):
            waivers(resolve({"gpufabric_waive": waive}))


def test_a_cause_hides_its_consequence_unless_it_is_waived():
    cause, effect = Finding("expected_ports", "warning", "cause"), Finding("drift_hardware", "error", "effect")
    settled = settle([effect, cause], {})
    assert [(f["id"], f["severity"]) for f in settled["findings"]] == [("expected_ports", "error")]
    assert [(f["id"], f["cause"]) for f in settled["hidden"]] == [("drift_hardware", "expected_ports")]
    assert [f["id"] for f in settle([effect, cause], {"expected_ports": "known"})["findings"]] == ["drift_hardware"]


def test_no_finding_hides_itself_by_any_chain():
    def walk(check_id, path):
        assert check_id not in path
        for hidden in CATALOGUE[check_id].hides if check_id in CATALOGUE else ():
            walk(hidden, [*path, check_id])

    for check_id in CATALOGUE:
        walk(check_id, [])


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
