import pytest
from ansible_collections.gpufabric.stack.plugins.plugin_utils._components.criteria import waivers
from ansible_collections.gpufabric.stack.plugins.plugin_utils._config.settings import (
    SettingError,
    given_settings,
    resolve,
)
from ansible_collections.gpufabric.stack.plugins.plugin_utils._report.summary import summarize
from support.made_up_reports import node, report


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
