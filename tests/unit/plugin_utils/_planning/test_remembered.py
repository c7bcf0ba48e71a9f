from ansible_collections.gpufabric.stack.plugins.plugin_utils._components.registry import COMPONENTS
from ansible_collections.gpufabric.stack.plugins.plugin_utils._config.settings import specification
from ansible_collections.gpufabric.stack.plugins.plugin_utils._planning.planner import plan_fleet
from ansible_collections.gpufabric.stack.plugins.plugin_utils._planning.remembered import (
    held_to_receipts,
    recalled,
    to_remember,
)
from support.fleet import observation, plan, problems, receipts

GIVEN = {"gpufabric_components": "deepep,job_env", "deepep_cpu_timeout": 7, "job_env_variables": {"A": "b"}}


def applied_node():
    """What the node holds after an apply with GIVEN."""
    planned = plan(**GIVEN)
    held = receipts(planned)
    return {"receipts": held, "applied": to_remember(observation(seen={"receipts": held}, **GIVEN), planned.decisions)}


def verified(seen, facts=None, **given):
    seen_so = observation(seen=seen)["observation"]
    node = observation(facts, seen, **{**recalled(given, seen_so), **given})
    node["held_to_receipts"] = held_to_receipts(given, seen_so)
    decisions = plan_fleet({"a": node}, applying=False)["a"].decisions
    return {name: decision.reason for name, decision in decisions.items() if decision.state != "current"}


def test_without_its_settings_a_node_is_as_it_was_applied():
    assert verified(applied_node()) == {}


def test_a_setting_that_is_given_wins():
    assert set(verified(applied_node(), deepep_cpu_timeout=8)) == {"deepep"}
    assert set(verified(applied_node(), job_env_variables={})) == {"job_env"}


def test_a_component_that_is_held_to_its_receipt_can_be_damaged_or_lose_its_torch():
    seen = applied_node()
    seen["receipts"]["deepep"]["torch"] = "2.1.0"
    assert verified(seen)["deepep"].startswith("torch changed from 2.1.0 to ")
    seen["receipts"]["deepep"]["broken"] = "a file is missing"
    assert verified(seen) == {"deepep": "a file is missing"}


def test_a_node_cannot_name_a_file_an_address_or_a_waiver_for_the_controller():
    claimed = observation(seen={"applied": {"values": dict.fromkeys(specification(), "x"), "given": {}}})
    names = recalled({}, claimed["observation"])
    assert "gpufabric_python" in names
    endings = ("_src", "_repo", "_patches", "_store", "_bundle", "_dir", "_command", "_waive", "_version", "_with")
    assert [name for name in names if name.endswith(endings)] == []
    assert {name for one in COMPONENTS.values() for name in one.remembered} <= set(specification())


def test_a_run_for_another_component_forgets_nothing():
    seen = applied_node()
    later = to_remember(observation(seen=seen, gpufabric_components="rdma", gpufabric_python=None), ["rdma"])
    assert later == {**seen["applied"], "values": {**seen["applied"]["values"], "gpufabric_components": "rdma"}}
    assert to_remember(observation(seen=seen, **GIVEN), seen["receipts"]) is None


def test_an_apply_that_forgot_the_python_is_refused_until_a_second_environment_is_asked_for():
    forgetful = {"facts": {"python": None}, "seen": applied_node(), "gpufabric_python": None}
    refused = plan(**forgetful)
    assert (problems(refused)["setting_forgotten"], refused.runnable) == ("error", [])
    assert "python_env" in plan(**forgetful, python_env_second=True).runnable
