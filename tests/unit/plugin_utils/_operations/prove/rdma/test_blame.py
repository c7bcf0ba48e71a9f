"""Pairing and blame, on made-up fleets whose faults are known."""

import itertools
import random

import pytest
from ansible_collections.gpufabric.stack.plugins.plugin_utils._operations.prove.pairing import (
    pairs_of_round,
    round_count,
)
from ansible_collections.gpufabric.stack.plugins.plugin_utils._operations.prove.rdma.outcome import node_records
from ansible_collections.gpufabric.stack.plugins.plugin_utils._operations.prove.rdma.trial import Trial

ENDS = ("client", "server")
PORT = {"rate": 400, "pcie_gbps": None, "software": False, "gpu": None, "why_host": ""}


def trial_of(size, speed, rails=1, pairs="ring", port=lambda host: {}, **floors):
    """speed takes a client, a server and a rail, and gives Gb/s or None. Hosts are named by their numbers."""
    nodes = {
        str(host): {
            "version": "6",
            "not_tested": [],
            "ports": {str(rail): {**PORT, "name": f"mlx5_{rail}:1", **port(host)} for rail in range(rails)},
        }
        for host in range(size)
    }
    trial = Trial(nodes, {"pairs": pairs, "link_fraction": 0.5, "median_fraction": 0.8, **floors})
    for _ in range(trial.most_rounds):
        trial.pair_up()
        used = [(pair[end], pair["rail"]) for pair in trial.running for end in ENDS]
        assert len(used) == len(set(used))
        speeds = [(pair, speed(int(pair["client"]), int(pair["server"]), pair["rail"])) for pair in trial.running]
        trial.record([(pair, gbps, None if gbps else "failed") for pair, gbps in speeds])
    return trial


def named(trial):
    return {
        (int(host), finding["id"].removeprefix("fabric_"), int(line[5]))
        for host, record in node_records(trial).items()
        for finding in record["findings"]
        for line in finding["evidence"].splitlines()
    }


def rounds_of(size, all_pairs):
    hosts = [str(host) for host in range(size)]
    rounds = [pairs_of_round(hosts, number, all_pairs) for number in range(round_count(size, all_pairs))]
    assert all(len({host for pair in pairs for host in pair}) == 2 * len(pairs) for pairs in rounds)
    return hosts, [pair for pairs in rounds for pair in pairs]


def test_in_a_ring_each_node_sends_once_and_receives_once_in_three_rounds():
    for size in (*range(2, 12), 1000, 1001):
        hosts, pairs = rounds_of(size, all_pairs=False)
        assert sorted(client for client, _ in pairs) == sorted(server for _, server in pairs) == sorted(hosts)
        assert round_count(size, False) == 3


def test_all_pairs_has_each_direction_once():
    for size in range(2, 12):
        hosts, pairs = rounds_of(size, all_pairs=True)
        assert sorted(pairs) == sorted(itertools.permutations(hosts, 2))


def test_a_healthy_fleet_needs_no_retest():
    trial = trial_of(7, lambda *_: 380, rails=2)
    assert (trial.rounds, len(trial.results), named(trial)) == (3, 14, set())


def test_the_ports_at_fault_are_named_and_no_others():
    for seed in range(150):
        chance = random.Random(seed)
        size, rail, gbps = chance.randint(3, 16), chance.randrange(2), chance.choice([None, 90])
        hosts = chance.sample(range(size), chance.randint(1, max(1, size // 4)))
        faults = {(host, end) for host in hosts for end in chance.choice([ENDS, ENDS[:1], ENDS[1:]])}

        def speed(client, server, on, rail=rail, faults=faults, gbps=gbps):
            return gbps if on == rail and faults & {(client, "client"), (server, "server")} else 380

        trial = trial_of(size, speed, rails=2, pairs="all" if size < 7 and seed % 2 else "ring")
        assert named(trial) == {(host, "port_slow" if gbps else "port_dead", rail) for host in hosts}, seed


def test_however_many_ports_are_dead_no_healthy_one_is_convicted():
    for seed in range(100):
        chance = random.Random(seed)
        size = chance.randint(2, 12)
        dead = set(chance.sample(range(size), chance.randint(1, size)))
        found = named(trial_of(size, lambda client, server, _, dead=dead: None if dead & {client, server} else 380))
        assert {host for host, kind, _ in found if kind != "undecided"} <= dead <= {host for host, *_ in found}, seed


def test_of_two_nodes_neither_can_be_blamed():
    assert named(trial_of(2, lambda *_: None)) == {(0, "undecided", 0), (1, "undecided", 0)}


def test_a_split_fabric_blames_the_paths_across_it():
    trial = trial_of(8, lambda client, server, _: 380 if client // 4 == server // 4 else None)
    assert named(trial) == {(host, "path_bad", 0) for host in (3, 4, 7, 0)}


def test_a_failure_that_does_not_recur_blames_nobody():
    speeds = itertools.chain([None], itertools.repeat(380))
    trial = trial_of(6, lambda *_: next(speeds))
    assert (named(trial), [result["ok"] for result in trial.results].count(False)) == (set(), 1)


@pytest.mark.parametrize(
    ("usual", "odd", "port", "expected"),
    [
        (380, 310, lambda host: {}, set()),
        (380, 290, lambda host: {}, {(0, "port_slow", 0)}),
        (150, 150, lambda host: {}, {(host, "undecided", 0) for host in range(8)}),
        (380, 95, lambda host: {"rate": 400 if host else 100}, set()),
        (0.15, 0.01, lambda host: {"rate": None, "software": True}, set()),
    ],
)
def test_floors_come_from_the_link_and_from_like_pairs(usual, odd, port, expected):
    assert named(trial_of(8, lambda client, server, _: usual if client and server else odd, port=port)) == expected


@pytest.mark.parametrize(
    ("size", "gbps", "floors", "severity"),
    [
        (8, 90, {}, "warning"),
        (2, 90, {}, "warning"),
        (8, 90, {"link_fraction": 0.6}, "error"),
        (8, 290, {"link_fraction": 0.6}, "warning"),
        (8, None, {}, "error"),
        (2, None, {}, "error"),
    ],
)
def test_only_a_floor_that_the_user_chose_fails_a_node(size, gbps, floors, severity):
    trial = trial_of(size, lambda client, server, _: 380 if client and server else gbps, **floors)
    assert [finding["severity"] for finding in node_records(trial)["0"]["findings"]] == [severity]
