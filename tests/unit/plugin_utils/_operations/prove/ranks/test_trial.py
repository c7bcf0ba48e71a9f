"""Rounds and blame, on made-up fleets whose faults are known."""

import itertools
import math
import random

import pytest
from ansible_collections.gpufabric.stack.plugins.plugin_utils._config.settings import resolve
from ansible_collections.gpufabric.stack.plugins.plugin_utils._operations.prove.ranks.outcome import node_results
from ansible_collections.gpufabric.stack.plugins.plugin_utils._operations.prove.ranks.trial import RankTrial
from ansible_collections.gpufabric.stack.plugins.plugin_utils._operations.prove.tests import options_of

TEST = {"name": "nccl", "ranks": 8, "tried": "everywhere", "compared": ["alone", "pair"], "uses_rails": True}
NETWORK = {"live_ports": ["mlx5_0:1"], "gb_per_s": 400, "gpudirect": True, "near": True}
HEALTHY = 80


def trial_of(size, speed, test=None, lose=None, **settings):
    """speed takes a group's node numbers, and gives GB/s or None. lose is a node that leaves, and in which stage."""
    member = {"test": {**TEST, **(test or {})}, "address": "192.0.2.1", "network": NETWORK, "gpu_count": 8}
    trial = RankTrial({str(host): member for host in range(size)}, options_of(resolve(settings)))
    while trial.next_round() or trial.running:
        used = [host for group in trial.running for host in group["hosts"]]
        assert len(used) == len(set(used))
        if lose and trial.running[0]["stage"] == lose[1]:
            trial.gone = [lose[0]]
        groups = [group for group in trial.running if not set(trial.gone) & set(group["hosts"])]
        trial.record([(group, readings(group["hosts"], speed({*map(int, group["hosts"])}))) for group in groups])
    return trial


def readings(hosts, figure):
    figures = {"": {"all_to_all_busbw_gb_per_s": figure}} if figure else {}
    reading = {"error": None if figure else "failed", "figures": figures, "transport": ["NET/IB/GDRDMA"], "clues": {}}
    return dict.fromkeys(hosts, reading)


def named(trial):
    results = node_results(trial, "")
    found = ((host, finding) for host, (result, _verdicts) in results.items() for finding in result["findings"])
    return {int(host): one["id"].removeprefix("proof_") for host, one in found if one["severity"] != "info"}


def among_others(faults):
    return lambda group: (
        min((faults.get(host, HEALTHY) for host in group), key=lambda figure: figure or 0)
        if len(group) > 1
        else HEALTHY
    )


@pytest.mark.parametrize("seed", range(8))
def test_a_thousand_nodes_with_up_to_five_percent_dead_slow_or_flaky(seed):
    chance = random.Random(seed)
    kinds = ["dead alone", "dead", "slow", *["flaky"] * (seed % 2)]
    faults = {host: chance.choice(kinds) for host in chance.sample(range(1000), chance.choice([1, 20, 50, 50]))}

    def speed(group):
        own = [faults[host] for host in group if host in faults and (len(group) > 1 or faults[host] == "dead alone")]
        if any(kind.startswith("dead") or (kind == "flaky" and chance.random() < 0.5) for kind in own):
            return None
        return HEALTHY * chance.uniform(0.9, 1.05) * (0.3 if "slow" in own else 1)

    trial = trial_of(1000, speed)
    found = named(trial)
    blamed = {host: kind for host, kind in found.items() if kind in ("failed", "slow")}
    assert {host for host, kind in faults.items() if kind != "flaky"} <= set(blamed) <= set(faults)
    assert all(blamed[host] == "slow" for host, kind in faults.items() if kind == "slow")
    assert max(result["round"] for result in trial.results if result["stage"] != "bisect") <= 6
    if "flaky" not in faults.values():
        assert (found, trial.search) == (blamed, None)


def test_a_healthy_fleet_takes_three_rounds_or_four_for_an_odd_node():
    for size, rounds in ((1, 1), (2, 2), (3, 5), (4, 3), (5, 4), (1000, 3), (1001, 4)):
        trial = trial_of(size, lambda group: HEALTHY)
        assert (trial.rounds, named(trial)) == (rounds, {})


@pytest.mark.parametrize("size", [3, 4, 5, 6])
def test_every_placing_of_one_or_two_faults_in_a_small_fleet(size):
    for count in range(1, min(2, size - 2) + 1):
        for hosts in itertools.combinations(range(size), count):
            for figures in itertools.product([None, 20], repeat=count):
                faults = dict(zip(hosts, figures, strict=True))
                expected = {host: "slow" if figure else "failed" for host, figure in faults.items()}
                assert named(trial_of(size, among_others(faults))) == expected, faults


def test_however_many_are_dead_no_healthy_node_is_failed():
    for seed in range(60):
        chance = random.Random(seed)
        size = chance.randint(2, 12)
        dead = chance.sample(range(size), chance.randint(1, size))
        found = named(trial_of(size, among_others(dict.fromkeys(dead))))
        assert {host for host, kind in found.items() if kind != "undecided"} <= set(dead) <= set(found), seed


def test_of_two_nodes_neither_can_be_blamed():
    assert named(trial_of(2, among_others({0: None}))) == {0: "undecided", 1: "undecided"}


def test_an_evenly_slow_fleet_is_seen_by_its_link_rate():
    assert named(trial_of(4, lambda group: 20)) == dict.fromkeys(range(4), "doubtful")


@pytest.mark.parametrize("seed", range(8))
def test_bisection_finds_two_nodes_that_cannot_reach_each_other(seed):
    chance = random.Random(seed)
    size = chance.choice([5, 33, 200])
    apart = set(chance.sample(range(size), 2))
    trial = trial_of(size, lambda group: None if apart <= group else HEALTHY)
    assert named(trial) == dict.fromkeys(apart, "undecided")
    assert trial.rounds <= 7 + 3 * math.ceil(math.log2(size))


def test_bisection_finds_a_node_that_fails_only_in_larger_groups():
    trial = trial_of(100, lambda group: None if 37 in group and len(group) >= 8 else HEALTHY)
    assert named(trial) == {37: "undecided"}


@pytest.mark.parametrize("stage", ["alone", "pair", "whole"])
def test_a_node_that_leaves_costs_no_other_its_proof(stage):
    trial = trial_of(6, lambda group: HEALTHY, lose=("2", stage))
    assert (named(trial), trial.results[-1]["hosts"]) == ({}, ["0", "1", "3", "4", "5"])


@pytest.mark.parametrize(
    ("figure", "test", "settings", "severity"),
    [
        (None, {}, {}, "error"),
        (None, {"tried": "alone"}, {}, "warning"),
        (None, {"tried": "nowhere"}, {}, "warning"),
        (20, {}, {}, "warning"),
        (20, {}, {"gpufabric_prove_like_fraction": 0.5}, "error"),
    ],
)
def test_a_guessed_floor_or_an_untried_program_only_warns(figure, test, settings, severity):
    result, _verdicts = node_results(trial_of(6, among_others({0: figure}), test, **settings), "")["0"]
    assert [finding["severity"] for finding in result["findings"]] == [severity]
