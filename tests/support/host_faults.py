"""Hosts with the faults of kernel modules, ports and job environments that were reported in the field."""

import tempfile
from dataclasses import replace
from pathlib import Path

from ansible_collections.gpufabric.stack.plugins.module_utils._base.sysroot import Sysroot
from ansible_collections.gpufabric.stack.plugins.module_utils._components.job_env.observe import observe_job_env
from ansible_collections.gpufabric.stack.plugins.module_utils._facts.collect import collect
from ansible_collections.gpufabric.stack.plugins.plugin_utils._planning.planner import plan_fleet
from support.fleet import observation
from support.gpu_diagnosis import report_of, unforked
from support.lab.machines import H100_PAIR
from support.lab.tree import write_tree

PORT = "sys/class/infiniband/{}/ports/1/{}".format
LIB = "usr/lib/x86_64-linux-gnu"
VERBS = {
    f"{LIB}/libibverbs.so.1": "",
    **{f"{LIB}/libibverbs/lib{name}-rdmav34.so": "" for name in ("mlx5", "efa")},
    **{f"etc/libibverbs.d/{name}.driver": f"driver {name}" for name in ("mlx5", "efa")},
}
UVERBS = {f"sys/class/infiniband_verbs/uverbs{n}/ibdev": f"mlx5_{n}" for n in (0, 1)}
DEVICES = {f"dev/infiniband/uverbs{n}": "" for n in (0, 1)}
SMALL = "Max locked memory         8388608              8388608              bytes"
SESSION = {"proc/70/comm": "sshd", "proc/70/cmdline": "sshd: ops@notty", "proc/70/limits": SMALL}
CONTAINER = {".dockerenv": "", "proc/1/limits": SMALL, "proc/1/status": "CapEff:\t00000000a80425fb", **UVERBS}
POLLING = {"state": "1: DOWN", "phys_state": "2: Polling", "lid": "0xffff"}
PEERMEM = {"kernel.peer_modules": ["nvidia_peermem"], "kernel.peer_memory_api": True}
DEEPEP = {"gpufabric_components": "deepep"}
GDRCOPY = {"gpufabric_components": "gdrcopy"}
GPUDIRECT = {"gpufabric_components": "gpudirect"}
RDMA = {"gpufabric_components": "rdma"}
JOB_ENV = {"gpufabric_components": "job_env"}
V1 = {"extension": "/opt/env/deep_ep_cpp.so", "generation": 1, "cubins": [90], "ptx": [], "nvshmem": None}
OWN_V1 = {"python.deepep": V1, "python.packages": {"deep-ep": {"version": "1.2.1+9af0e0d", "location": "/opt/env"}}}


def with_ports(*changes, machine=H100_PAIR):
    return replace(machine, ports=tuple(replace(p, **c) for p, c in zip(machine.ports, changes, strict=True)))


def link(device, values):
    return {PORT(device, name): value for name, value in values.items()}


def put(root, files):
    for name, text in files.items():
        (root / name).parent.mkdir(parents=True, exist_ok=True)
        (root / name).write_text(f"{text}\n")


ROCE = with_ports(*[{"link_layer": "Ethernet"}] * 2)
EFA = with_ports(*[{"link_layer": "Unknown", "driver": "efa", "rate_gbps": 100}] * 2)
PROPRIETARY = replace(H100_PAIR, driver_flavor="proprietary")


def observe(machine=H100_PAIR, files=None, facts=None, **settings):
    """The hardware and the host come from a tree; what a tree cannot give comes from the made-up healthy node."""
    with tempfile.TemporaryDirectory() as folder, unforked():
        write_tree(machine, Path(folder))
        put(Path(folder), files or {})
        read = collect(sysroot=folder)
        parts = {"job_env": observe_job_env(Sysroot(folder), "/opt/gpufabric")}
    assert read["host_health"] is not None, read["unknown"]
    taken = {key: read[key] for key in ("platform", "gpus", "driver", "rdma", "scheduler", "host_health", "unknown")}
    facts = {**taken, "os.container": read["os"]["container"], **(facts or {})}
    return observation(facts, parts, **{"gpufabric_components": "none", **settings})


def verify(*arguments, probes=None, **settings):
    """The evidence of each finding that verify.yml shows, beside those that only ask for site.yml."""
    host = report_of({"node": observe(*arguments, **settings)}, **(probes or {}))["hosts"]["node"]
    return {f["id"]: f["evidence"] for f in host["findings"] if f["id"] != "component_pending"}


def step(component, *arguments, **settings):
    node = observe(*arguments, gpufabric_components=component, **settings)
    return plan_fleet({"node": node})["node"].decisions[component].step


def only(findings, finding_id):
    assert list(findings) == [finding_id]
    return findings[finding_id]
