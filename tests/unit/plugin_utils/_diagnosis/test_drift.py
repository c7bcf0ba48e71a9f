from ansible_collections.gpufabric.stack.plugins.plugin_utils._report.summary import summarize
from support.fleet import gpus, observation, plan, receipts
from support.made_up_reports import evidence, found, node, rails, report


def test_the_odd_one_out_is_shown_as_value_and_hosts():
    fleet = {f"gpu{n}": node({"os.kernel": "6.8.0-31"} if n == 3 else None) for n in range(1, 5)}
    result = report({**fleet, "other": node({"gpus": [{**gpus("sm_100")[0], "name": "B200"}], "os.kernel": "6.9"})})
    assert found(result) == {"gpu3": ["drift_software"]}
    assert result["counts"] == {"ready": 5}
    assert "  kernel 6.8.0-31: gpu3 (3 like nodes have 6.8.0-50)" in summarize(result)


def test_unequal_rails_are_a_warning_and_other_names_only_drift():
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


def test_a_fleet_that_others_set_up_is_not_faulted_for_that():
    theirs = {"python.packages": {"deep-ep": {"version": "1.2.1", "location": "/opt/env/site-packages"}}}
    assert report({"a": observation(theirs)})["counts"] == {"ready": 1}
    assert report({"a": observation(theirs)}, "check")["counts"] == {"degraded": 1}
