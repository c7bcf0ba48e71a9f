from pathlib import Path
from typing import get_args

from ansible_collections.gpufabric.stack.plugins.plugin_utils._components.registry import COMPONENTS
from ansible_collections.gpufabric.stack.plugins.plugin_utils._model.instructions import no_instructions
from ansible_collections.gpufabric.stack.plugins.plugin_utils._model.turn import Stage
from ansible_collections.gpufabric.stack.plugins.plugin_utils._planning.instructions import (
    instructions_for,
    keep_builders,
)
from ansible_collections.gpufabric.stack.plugins.plugin_utils._planning.planner import plan_fleet
from ansible_collections.gpufabric.stack.plugins.plugin_utils._planning.turns import schedule
from ansible_collections.gpufabric.stack.plugins.plugin_utils._store.resolver import Resolver
from hypothesis import given
from hypothesis import strategies as st
from support.fleet import observation

NAMES = list(COMPONENTS)


def bare_fleet(size=3, **settings):
    plans = plan_fleet({f"gpu{index}": observation(**settings) for index in range(size)})
    return {name: instructions_for(plan, Resolver()) for name, plan in plans.items()}


def turns_of(fleet):
    turns = schedule(("default", one) for one in fleet.values())
    return turns["early"] + turns["late"]


def first_start(turns, component):
    return next((turn["stage"], turn["component"]) for turn in turns if starts(turn, component))


def starts(turn, component):
    return turn["stage"] in ("supply", "inputs", "finish") and component in turn["buildable"]


def test_every_stage_has_its_tasks():
    files = (Path(__file__).parents[4] / "roles/gpufabric/tasks/turns").iterdir()
    assert {file.stem for file in files} == set(get_args(Stage))


def test_each_default_build_starts_as_soon_as_what_it_links_is_there():
    turns = turns_of(bare_fleet())
    assert first_start(turns, "gdrcopy") == ("finish", "rdma")
    assert first_start(turns, "mscclpp") == ("finish", "gdrcopy")
    assert first_start(turns, "deepep") == ("finish", "nvshmem")
    order = [(turn["stage"], turn["component"]) for turn in turns]
    assert order.index(("finish", "nvshmem")) + 1 == order.index(("supply", "gdrcopy"))


def test_a_fleet_without_work_has_no_turns():
    assert turns_of({"gpu0": no_instructions()}) == []


@st.composite
def fleets(draw):
    """Each component needs some of those before it, and any node may have work for it in any environment."""
    fleet = [(environment, no_instructions()) for environment in ("default", "default", "vllm", "sglang")]
    for place, name in enumerate(NAMES):
        early = COMPONENTS[name].is_early
        before = [one for one in NAMES[:place] if COMPONENTS[one].is_early or not early]
        needs = draw(st.lists(st.sampled_from(before), max_size=2)) if before else []
        step = {"needs": needs, "deliveries": [], "ledger": None, "artifact_task": None, "prepares": False}
        for _environment, instructions in fleet:
            if draw(st.booleans()):
                instructions["steps"][name] = {**step, "shared": None, "alone": draw(st.booleans())}
            if not early and draw(st.integers(0, 5)) == 0:
                instructions["supplies"][name] = [{"needs": needs, "elected": draw(st.booleans())}]
    return fleet


@given(fleets())
def test_each_step_has_one_turn_and_neither_it_nor_a_build_comes_before_its_needs(fleet):
    parts = schedule(fleet)
    turns = parts["early"] + parts["late"]
    order = [(turn["stage"], turn["component"], turn["environment"]) for turn in turns]
    done = {name: place for place, (stage, name, _environment) in enumerate(order) if stage == "finish"}
    for environment, instructions in fleet:
        for name, step in instructions["steps"].items():
            assert order.count(("role", name, environment)) == 1
            role = order.index(("role", name, environment))
            assert all(done.get(need, -1) < role for need in step["needs"])
            assert order[role + 1] == ("finish", name, environment)
            assert not any(turn[:2] == ("supply", name) for turn in order[role:])
        for name, [task] in instructions["supplies"].items():
            wait = order.index(("supply", name, environment))
            start = min([wait, *(place for place, turn in enumerate(turns) if starts(turn, name))])
            assert all(done.get(need, -1) <= start for need in task["needs"])
            assert not task["needs"] or start >= len(parts["early"])


def builders(fleet):
    return {host: list(one["supplies"]) for host, one in fleet.items() if one["supplies"]}


def test_a_second_plan_leaves_a_started_build_with_its_node_unless_that_is_lost():
    fleet = bare_fleet(gpufabric_components="gdrcopy")
    [task] = fleet["gpu0"]["supplies"]["gdrcopy"]
    started = [{"component": "gdrcopy", "key": "gpu2", "task": task, "since": 1.0}]
    keep_builders({**fleet, "gpu2": no_instructions()}, started)
    assert builders(fleet) == {"gpu0": ["gdrcopy"]}
    keep_builders(fleet, started)
    assert builders(fleet) == {"gpu2": ["gdrcopy"]}


def test_a_build_that_ends_before_the_second_plan_moves_no_other_build():
    first, seen = bare_fleet(), {f"gpu{index}": observation() for index in range(3)}
    seen["gpu0"]["observation"]["artifacts"] = [first["gpu0"]["supplies"]["gdrcopy"][0]["name"]]
    second = {name: instructions_for(plan, Resolver()) for name, plan in plan_fleet(seen).items()}
    assert builders(second) == builders(first) == {"gpu0": ["gdrcopy"], "gpu1": ["deepep"], "gpu2": ["mscclpp"]}


def test_a_build_that_was_started_for_one_node_is_offered_to_those_that_need_it_by_now():
    [task] = bare_fleet(1, gpufabric_components="gdrcopy")["gpu0"]["supplies"]["gdrcopy"]
    fleet = bare_fleet(gpufabric_components="gdrcopy")
    keep_builders(fleet, [{"component": "gdrcopy", "key": "gpu0", "task": task, "since": 1.0}])
    assert [one["for_others"] for one in (task, *fleet["gpu0"]["supplies"]["gdrcopy"])] == [False, True]
