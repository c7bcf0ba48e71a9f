"""The rows that run site.yml on one fleet of lab nodes, which grows from 8 to 32."""

import re
from collections import Counter
from statistics import median

from bench.default_fleet import DefaultFleet
from bench.figure import Figure, ratio
from bench.metered_lab import HERE, MeteredLab

SMALL, LARGE = 8, 32
REPEATS = 3
# Each part of a first run, and how the names of its tasks start. The first that matches counts.
PARTS = {
    "builds": "Build or offer",
    "receipts": "Write the receipt",
    "rdma_packages": "Install the RDMA packages",
    "python_packages": "Get the inputs of (deepep|mscclpp)|Stage, prove and switch (deepep|mscclpp)",
    "observe_and_verify": "Observe|Probe",
    "other_tasks": "",
}


def measure(wanted):
    with MeteredLab() as lab:
        fleet = DefaultFleet(lab)
        yield from _first_run(fleet.grow(SMALL))
        compiled = fleet.compile_seconds()
        if {"converged_modules", "converged_vs_ping_1"} & set(wanted):
            runs = _converged(fleet, 1)
            yield Figure("converged_modules", max(len(run.result.modules["gpu01"]) for run in runs), target=3)
            yield _against_ping(fleet, 1, runs)
        if {"converged_vs_ping_32", "playbook_time_4x"} & set(wanted):
            yield from _large_fleet(fleet)
        if "compile_vs_every_node" in wanted:
            fleet.site(fleet.nodes[SMALL - 1 : SMALL], gpufabric_components="deepep", gpufabric_rebuild="deepep")
            alone = fleet.compile_seconds() - compiled
            yield ratio("compile_vs_every_node", compiled, SMALL * alone, "s", target=0.15)


def _first_run(cost):
    yield Figure("first_run_seconds", cost.wall, f"{SMALL} bare nodes")
    yield Figure("first_run_tasks", len(cost.result.tasks), target=40)
    yield Figure("first_run_controller_cpu", cost.cpu)
    yield Figure("first_run_nodes_cpu", cost.node_cpu)
    parts = Counter()
    for task, seconds in cost.tasks.items():
        parts[next(part for part, start in PARTS.items() if re.match(start, task))] += seconds
    yield from (Figure(f"first_run_seconds_{part}", seconds) for part, seconds in parts.most_common())


def _large_fleet(fleet):
    small = median(run.cpu for run in _converged(fleet, SMALL))
    fleet.grow(LARGE)
    runs = _converged(fleet, LARGE)
    large = median(run.cpu for run in runs)
    yield _against_ping(fleet, LARGE, runs)
    yield ratio("playbook_time_4x", large, small, "s", target=4.6)
    yield Figure("converged_controller_cpu_per_node", (large - small) / (LARGE - SMALL), "for each further node")
    yield Figure("converged_node_cpu", median(run.node_cpu for run in runs) / LARGE)


def _converged(fleet, size):
    runs = [fleet.site(fleet.nodes[:size]) for _repeat in range(REPEATS)]
    for run in runs:
        assert (run.result.changed, run.result.report["counts"]) == (0, {"ready": size}), run.result.output
    return runs


def _against_ping(fleet, size, runs):
    plain = {"ANSIBLE_STDOUT_CALLBACK": "default"}  # ours would load gpufabric's code, and slow the baseline
    pings = [fleet.lab.measure(HERE / "ping.yml", nodes=fleet.nodes[:size], env=plain) for _repeat in range(REPEATS)]
    site, ping = (median(run.wall for run in some) for some in (runs, pings))
    return ratio(f"converged_vs_ping_{size}", site, ping, "s", target=2.0 if size == 1 else 2.5)
