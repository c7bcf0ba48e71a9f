import pytest
from ansible_collections.gpufabric.stack.plugins.module_utils._facts.system import machine_identity
from ansible_collections.gpufabric.stack.plugins.plugin_utils._planning.planner import plan_fleet
from support.fleet import observation, problems, text

OTHER = {"gpufabric_python": "/opt/other/bin/python"}


def fleet(machine="one", **second):
    return plan_fleet(
        {
            "gpu01": observation(seen={"machine": machine}),
            "192.0.2.1": observation(seen={"machine": machine}, **second),
            "gpu02": observation(seen={"machine": "two"}),
        }
    )


@pytest.mark.parametrize("second", [{}, {"slots": 2}, OTHER])
def test_one_machine_under_two_names_is_refused_with_both(second):
    plans = fleet(machine_identity(), **second)
    for name in ("gpu01", "192.0.2.1"):
        assert (problems(plans[name]), plans[name].runnable) == ({"listed_twice": "error"}, [])
        assert "192.0.2.1,gpu01" in text(plans[name])
    assert "ssh_mesh" in plans["gpu02"].runnable


@pytest.mark.parametrize("differences", [{"machine": None}, {**OTHER, "gpufabric_skip": "ssh_mesh"}])
def test_unknown_machines_and_a_second_environment_are_no_twins(differences):
    assert all(planned.runnable for planned in fleet(**differences).values())
