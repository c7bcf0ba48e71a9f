import json
from pathlib import Path

import pytest
from ansible_collections.gpufabric.stack.plugins.module_utils._operations.diagnose import NodeCriteria
from ansible_collections.gpufabric.stack.plugins.plugin_utils._components.criteria import node_criteria, waivers
from ansible_collections.gpufabric.stack.plugins.plugin_utils._config.settings import SettingError, resolve
from ansible_collections.gpufabric.stack.plugins.plugin_utils._model.validation import validated

RELEASED = (Path(__file__).parents[3] / "support/waivable_ids.txt").read_text().partition("\n")[2].split()


def waive(*ids):
    return waivers(resolve({"gpufabric_waive": dict.fromkeys(ids, "we know of it")}))


def test_the_criteria_are_plain_data_of_their_record():
    settings = resolve({"gpufabric_expect_gpus": "8", "gpufabric_waive": {"Mig_Enabled": "on purpose"}})
    criteria = node_criteria(settings, {"deepep": "current"})
    assert validated(NodeCriteria, json.loads(json.dumps(criteria))) == criteria
    assert (criteria["expect_gpus"], criteria["waivers"]) == (8, {"mig_enabled": "on purpose"})


def test_all_that_could_ever_be_waived_still_can():
    assert "gcc_may_be_too_old" in RELEASED
    assert list(waive(*RELEASED)) == RELEASED


@pytest.mark.parametrize("finding_id", ["clocks_not_permitted", "foreign_install", "optional_extra_failed"])
def test_a_warning_of_the_plan_can_be_waived(finding_id):
    assert list(waive(finding_id)) == [finding_id]


@pytest.mark.parametrize(
    ("ids", "why"),
    [
        ("unreachable garbled_answer unfinished module_failed internal_error check_crashed", "state is not known"),
        ("deferred reboot_required not_converged component_broken component_pending", "is not done"),
        ("build_failed role_failed component_refused", "is not done"),
    ],
)
def test_a_waiver_that_would_make_a_wrong_ready_is_refused_with_the_reason(ids, why):
    for finding_id in ids.split():
        with pytest.raises(SettingError, match=f"{finding_id}, which cannot be waived: .*{why}"):
            waive(finding_id)
