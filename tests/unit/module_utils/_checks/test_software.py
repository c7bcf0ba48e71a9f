from ansible_collections.gpufabric.stack.plugins.module_utils._receipts.deferred import note_waiting, read_waiting
from support.made_up_reports import evidence, found, node, report

NOW, DAY = 1767225600, 86400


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


def test_a_package_that_has_become_too_old_degrades_the_node():
    line = "sglang 0.5.2 needs torch>=2.8, and the environment has 2.7.1"
    result = report({"a": node(seen={"too_old": [line]})})
    assert (result["counts"], evidence(result, "a")) == ({"degraded": 1}, line)
