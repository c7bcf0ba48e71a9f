from ansible_collections.gpufabric.stack.plugins.module_utils._base.finding import Finding
from ansible_collections.gpufabric.stack.plugins.module_utils._operations.diagnose import settle


def test_a_cause_hides_its_consequence_unless_it_is_waived():
    cause, effect = Finding("expected_ports", "warning", "cause"), Finding("drift_hardware", "error", "effect")
    settled = settle([effect, cause], {})
    assert [(f["id"], f["severity"]) for f in settled["findings"]] == [("expected_ports", "error")]
    assert [(f["id"], f["cause"]) for f in settled["hidden"]] == [("drift_hardware", "expected_ports")]
    assert [f["id"] for f in settle([effect, cause], {"expected_ports": "known"})["findings"]] == ["drift_hardware"]


def test_a_waiver_that_the_catalogue_does_not_allow_has_no_effect():
    for finding_id in ("build_failed", "never_heard_of"):
        settled = settle([Finding(finding_id, "error", "")], {finding_id: "known"})
        assert (settled["status"], settled["waived"]) == ("failed", [])
