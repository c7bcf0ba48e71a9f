from ansible_collections.gpufabric.stack.plugins.plugin_utils._report.phases import Phases


def told(phases, *stages):
    turns = ({"stage": stage, "component": "deepep", "environment": "vllm"} for stage in stages)
    return [line[8:] for turn in turns for line in phases.begin("A task", "a_module", turn)]


def test_a_component_has_two_phases_and_in_a_dry_run_none_claims_a_change():
    stages = ("supply", "inputs", "role", "finish")
    assert told(Phases(False), *stages) == ["Wait for the build of deepep in vllm", "Set up deepep in vllm"]
    assert told(Phases(True), *stages) == ["Look at deepep in vllm"]


def test_only_a_round_that_has_groups_is_a_phase():
    phases = Phases(False)
    assert phases.begin("Start the servers", "prove_step", None) == []
    assert phases.told("prove_plan", {"test": None, "pairs": 0}) == []
    assert phases.told("prove_plan", {"test": "nccl", "pairs": 2})[0].endswith("Run a round of the test nccl")


def test_a_cause_is_told_once_and_as_text():
    phases, result = Phases(False), {"finding": {"summary": "the disk is full", "evidence": "\x1b[2J/opt"}}
    first, second = (phases.failure(host, "a_module", result) for host in ("gpu01", "gpu02"))
    assert first[0].strip() == "gpu01: the disk is full"
    assert "\x1b" not in first[1]
    assert second == []
