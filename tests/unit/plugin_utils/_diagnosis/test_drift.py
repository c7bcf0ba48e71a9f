import pytest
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


TWO_GPUS = {"gpus": gpus("sm_90", "sm_90")}


def with_port(number, **changes):
    ports = rails(0, 1, 2)["rdma.ports"]
    ports[number].update(changes)
    return {"rdma.ports": ports}


@pytest.mark.parametrize(
    ("whole", "less"),
    [(TWO_GPUS, None), (rails(0, 1), rails(0)), (rails(0, 1, 2), with_port(1, rate_gbps=200))],
)
@pytest.mark.parametrize("names", ["ab", "ba", "abcd"])
def test_in_a_tie_the_node_that_has_less_is_the_odd_one(whole, less, names):
    result = report({name: node(less if name in "bd" else whole) for name in names})
    assert {name: host["status"] for name, host in result["hosts"].items()} == {
        name: "degraded" if name in "bd" else "ready" for name in names
    }
    assert "a" not in found(result)


def test_a_tie_that_has_no_less_leaves_both_odd():
    assert set(found(report({"a": node(), "b": node({"os.kernel": "5.4"})}))) == {"a", "b"}
    assert set(found(report({"a": node(rails(0)), "b": node(rails(0, 1, rate=200))}))) == {"a", "b"}


def test_nodes_that_are_told_apart_are_not_compared():
    assert not found(report({"a": node(), "b": node(TWO_GPUS, gpufabric_drift_group="big")}))


def test_the_summary_names_each_odd_port_with_its_state_and_rate():
    disabled = with_port(2, active=False, state="1: DOWN", physical_state="3: Disabled")
    odd = {"slow": node(with_port(1, rate_gbps=200)), "off": node(disabled), "short": node(rails(1, 2))}
    lines = summarize(report({**{name: node(rails(0, 1, 2)) for name in "abc"}, **odd}))
    usual = "on like nodes it runs at 400 Gb/s InfiniBand"
    assert [line for line in lines if line.startswith("  found")] == [
        f"  found on off: mlx5_2:1 is down (state 1: DOWN, phys_state 3: Disabled); {usual}",
        f"  found on short: mlx5_0:1 is missing; {usual}",
        f"  found on slow: mlx5_1:1 runs at 200 Gb/s InfiniBand; {usual}",
    ]
    assert "  rail names without mlx5_2: off (against 4 like nodes)" in lines


def test_a_slow_port_is_named_where_like_nodes_have_other_names():
    result = report({"a": node(rails(4, 5, 6)), "b": node(with_port(1, rate_gbps=200))})
    assert evidence(result, "b").splitlines()[0] == "mlx5_1:1 runs at 200 Gb/s InfiniBand"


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
