"""The controller's own work for 1,000 and 10,000 hosts, from generated facts. Each size has a process to itself."""

import json
import os
import random
import resource
import subprocess
import sys
import tempfile
import time
from pathlib import Path

from ansible import constants
from ansible_collections.gpufabric.stack.plugins.module_utils._components.ssh_mesh import files as mesh
from ansible_collections.gpufabric.stack.plugins.module_utils._facts.collect import collect
from ansible_collections.gpufabric.stack.plugins.module_utils._probes.peers import probe_peers
from ansible_collections.gpufabric.stack.plugins.plugin_utils._actions.collector import collector_paused
from ansible_collections.gpufabric.stack.plugins.plugin_utils._components.ssh_mesh.rosters import stored_roster
from ansible_collections.gpufabric.stack.plugins.plugin_utils._planning.instructions import instructions_for
from ansible_collections.gpufabric.stack.plugins.plugin_utils._planning.planner import plan_fleet
from ansible_collections.gpufabric.stack.plugins.plugin_utils._report.build import build_report, timestamp
from ansible_collections.gpufabric.stack.plugins.plugin_utils._report.files import save_report
from ansible_collections.gpufabric.stack.plugins.plugin_utils._report.summary import summarize
from ansible_collections.gpufabric.stack.plugins.plugin_utils._store.resolver import Resolver
from ansible_collections.gpufabric.stack.plugins.plugin_utils._store.state import (
    HostState,
    read_histories,
    read_inspections,
)
from bench.figure import Figure, ratio
from support.fleet import observation
from support.gpu_diagnosis import LiveTree, host_tree
from support.lab.images import simulated_libraries
from support.lab.machines import H100_NVSWITCH
from support.lab.sim.config import write_config

SIZES = (1000, 10000)
HARDWARE = ("gpus", "rdma", "gpu_health")
# Commits, so that the planner asks no repository.
COMMITS = dict.fromkeys(("deepep_version", "mscclpp_version"), "a" * 40)


def measure(wanted):
    small = sorted((_in_a_process(SIZES[0]) for _repeat in range(3)), key=lambda cost: cost["cpu"])[1]
    large = _in_a_process(SIZES[1])
    yield ratio("controller_time_10x", large["cpu"], small["cpu"], "s", target=12)
    yield ratio("controller_memory_10x", large["peak_mb"], small["peak_mb"], "MB", target=12)
    for size, cost in zip(SIZES, (small, large), strict=True):
        yield Figure(f"controller_seconds_{size}", cost["cpu"])
        yield Figure(f"controller_mb_{size}", cost["peak_mb"], target=700 if size == 10000 else None)
        yield Figure(f"controller_mb_again_{size}", cost["peak_mb_again"])
        yield Figure(f"report_mb_{size}", cost["report_mb"])


def _in_a_process(size):
    with tempfile.TemporaryDirectory() as folder:
        write_config(H100_NVSWITCH, Path(folder, "config"))
        env = {"LD_LIBRARY_PATH": str(simulated_libraries()), "SIMGPU_CONFIG": f"{folder}/config"}
        env["GIT_ALLOW_PROTOCOL"] = "file"
        argv = [sys.executable, "-m", __name__, folder, str(size)]
        return json.loads(subprocess.check_output(argv, env={**os.environ, **env}))


def _answers(folder):
    """What one simulated node with eight GPUs and eight ports tells observe and verify, as text."""
    facts = collect(sysroot=LiveTree(host_tree(folder / "tree", H100_NVSWITCH)))
    observed = observation({name: facts[name] for name in HARDWARE}, **COMMITS)
    return json.dumps(observed), json.dumps({"busy": facts["busy"], "components": {}, "peers": probe_peers()})


def _host(number, observed):
    host = json.loads(observed)
    host["observation"]["facts"]["os"]["hostname"] = f"gpu{number:05}"
    host["observation"]["components"]["ssh_mesh"]["address"] = f"10.1.{number >> 8}.{number & 255}"
    host["observation"]["components"]["ssh_mesh"]["keys"].update(
        dict.fromkeys(("host_key", "user_key"), f"ssh-ed25519 {number:068}")
    )
    if number % 100 == 0:  # so that there is drift to report
        host["observation"]["facts"]["os"]["kernel"] = "6.8.0-51"
    facts = host["observation"]["facts"]
    for gpu, health in zip(facts["gpus"], facts["gpu_health"]["gpus"], strict=True):
        gpu["uuid"] = f"GPU-{number:08}-0000-0000-0000-{gpu['index']:012}"
        health["serial"] = f"165{number:09}{gpu['index']}"
    for place, port in enumerate(facts["rdma"]["ports"]):
        port["lid"] = number * 8 + place + 1
    return host


def _probes(number, probed):
    probes, noise = json.loads(probed), random.Random(number)
    for pair in probes["peers"]["pairs"]:
        pair["gb_per_s"] = round(noise.uniform(360, 380), 1)
    return probes


def _keep(size, observed, probed):
    """The nodes' answers in the run's folder, where the actions find them."""
    states = {f"gpu{number:05}": HostState(f"gpu{number:05}") for number in range(size)}
    for number, state in enumerate(states.values()):
        state.inspection, state.probes = _host(number, observed), _probes(number, probed)
    return states


def _run(folder, states):
    """One plan with its instructions, one node's mesh files, and one report in every format."""
    resolver, size = Resolver(), len(states)
    plans = plan_fleet(read_inspections(states), resolver=resolver)
    for name, state in states.items():
        state.instructions = instructions_for(plans[name], resolver)
    records = read_histories(states)
    steps = records["gpu00000"].instructions["steps"]
    assert {"rdma", "nvshmem", "deepep", "mscclpp", "job_env", "ssh_mesh"} <= set(steps), plans["gpu00000"].findings
    roster = stored_roster(resolver.documents, steps["ssh_mesh"]["arguments"]["roster"])
    mesh.client_config(mesh.MeshFolder("/opt/gpufabric"), roster, "ops", "10.1.0.0")
    assert all(render(roster).count("\n") == size for render in (mesh.authorized_keys, mesh.known_hosts, mesh.hostfile))
    report = build_report(plans, records, "check", timestamp())
    assert report["drift"]
    assert all(host["peer_access"] for host in report["hosts"].values())
    path = save_report(report, folder / "report", None)
    summarize(report, str(path))
    return plans, report, path


def _cost(folder, size):
    constants.DEFAULT_LOCAL_TMP = str(folder)
    states = _keep(size, *_answers(folder))
    started = time.process_time()
    with collector_paused():  # as in the actions
        _plans, report, path = _run(folder, states)
        cost = {"cpu": time.process_time() - started, "peak_mb": _peak_mb(), "report_mb": path.stat().st_size / 2**20}
        save_report(report, path.parent, None)  # as a later run does, which first reads the fleet's last state
    return {**cost, "peak_mb_again": _peak_mb()}


def _peak_mb():
    return resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1024


if __name__ == "__main__":
    print(json.dumps(_cost(Path(sys.argv[1]), int(sys.argv[2]))))
