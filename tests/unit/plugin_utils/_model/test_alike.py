import copy
import json
from collections import Counter

import pytest
from ansible_collections.gpufabric.stack.plugins.plugin_utils._model.alike import Alike
from ansible_collections.gpufabric.stack.plugins.plugin_utils._planning.instructions import instructions_for
from ansible_collections.gpufabric.stack.plugins.plugin_utils._planning.planner import plan_fleet
from ansible_collections.gpufabric.stack.plugins.plugin_utils._report.build import build_report
from ansible_collections.gpufabric.stack.plugins.plugin_utils._report.files import save_report
from ansible_collections.gpufabric.stack.plugins.plugin_utils._report.forecast import forecast_fleet
from ansible_collections.gpufabric.stack.plugins.plugin_utils._report.notes import notes_for
from ansible_collections.gpufabric.stack.plugins.plugin_utils._report.summary import summarize
from ansible_collections.gpufabric.stack.plugins.plugin_utils._store.resolver import Resolver
from hypothesis import given
from hypothesis import strategies as st
from support import garbling
from support.reports import TIME

# Few values, so that two documents often are nearly the same.
DOCUMENTS = st.recursive(
    st.sampled_from([None, True, 1, 1.0, 0, -0.0, "1"]),
    lambda parts: st.lists(parts, max_size=2) | st.dictionaries(st.sampled_from("ab"), parts),
    max_leaves=5,
)


@given(st.lists(DOCUMENTS, max_size=6))
def test_every_value_stays_exactly_what_it_was(values):
    alike, before = Alike(), json.dumps(values)
    assert json.dumps([alike.shared("kind", value) for value in values]) == before


@pytest.mark.parametrize(
    ("first", "second"),
    [([1], [True]), ([1], [1.0]), ({"a": 1, "b": 2}, {"b": 2, "a": 1}), ([Counter(), 1], [Counter(), True])],
)
def test_what_python_only_calls_equal_is_not_shared(first, second):
    alike = Alike()
    alike.shared("kind", first)
    assert json.dumps(alike.shared("kind", second)) == json.dumps(second)


def test_the_parts_that_are_the_same_are_kept_once():
    alike = Alike()
    first, second = (alike.shared("node", {"gpus": [{"uuid": name, "links": [1, 2]}]}) for name in "ab")
    assert first["gpus"][0]["links"] is second["gpus"][0]["links"]
    assert (first["gpus"][0]["uuid"], second["gpus"][0]["uuid"]) == ("a", "b")


def test_a_value_that_is_nested_too_deeply_is_kept_as_it_is():
    alike, values = Alike(), [[0], [1]]
    for _depth in range(5000):
        values = [[value] for value in values]
    assert all(alike.shared("kind", value) is value for value in values)


@pytest.mark.parametrize("mode", ["check", "apply", "verify"])
@pytest.mark.parametrize("fleet", garbling.SETTINGS)
def test_a_run_changes_no_record_that_nodes_share(fleet, mode, tmp_path):
    inspections, histories = garbling.records(fleet)
    seen, resolver = copy.deepcopy(inspections), Resolver()
    plans = plan_fleet(inspections, mode != "verify", resolver)
    steps = [step for plan in plans.values() for step in plan.node.steps.values()]
    planned = repr(steps)
    for key, forecast in forecast_fleet(plans, False).items():
        histories[key].forecast = forecast
    for key, history in histories.items():
        history.instructions = instructions_for(plans[key], resolver)
    noted = copy.deepcopy(histories)
    report = build_report(plans, histories, mode, TIME)
    notes_for(plans, report)
    for _run in range(2):
        summarize(report, str(save_report(report, tmp_path, None)))
    assert (inspections, histories, repr(steps)) == (seen, noted, planned)
