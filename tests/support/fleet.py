"""Observations of made-up nodes, for testing the controller's logic."""

import copy

from ansible_collections.gpufabric.stack.plugins.module_utils._base.finding import garbled
from ansible_collections.gpufabric.stack.plugins.module_utils._observation.records import Observation
from ansible_collections.gpufabric.stack.plugins.plugin_utils._components.registry import COMPONENTS
from ansible_collections.gpufabric.stack.plugins.plugin_utils._config.settings import resolve
from ansible_collections.gpufabric.stack.plugins.plugin_utils._model.history import History
from ansible_collections.gpufabric.stack.plugins.plugin_utils._model.validation import Malformed
from ansible_collections.gpufabric.stack.plugins.plugin_utils._planning.arrival import read_observation, read_probes
from ansible_collections.gpufabric.stack.plugins.plugin_utils._planning.planner import plan_fleet
from support.records import completed

SITE = "/opt/env/lib/python3.12/site-packages"
HEALTHY = {
    "prefix_untrusted": None,
    "receipts": {},
    "artifacts": [],
    "sources": {},
    "environment_users": {},
    "base_python": {"executable": "/usr/bin/python3.12", "version": "3.12.3"},
    "kernel": {
        "loaded": [],
        "peer_modules": [],
        "peer_memory_api": None,
        "driver_modules": ["nvidia"],
        "driver_options": [],
        "options_changed_since_boot": False,
        "nvidia_sources": [{"path": "/usr/src/nvidia-580.178.04/nvidia", "version": "580.178.04", "flavor": "open"}],
        "unenrolled_key": None,
        "gdrapi_header": False,
        "gdrdrv_device": False,
    },
    "components": {
        "rdma": {"lacks": ["libmlx5.so"], "naming_rules": False},
        "gdrcopy": {"packages": {}, "is_ours": False},
        "gpu_clocks": None,
        "job_env": {"maps_nics": False, "prolog_with_pyxis": None, "slurmd_memlock": None},
        "ssh_mesh": {
            "user": "ops",
            "address": "192.0.2.1",
            "keys": {
                "host_key": "ssh-ed25519 " + "H" * 68,
                "user_key": "ssh-ed25519 " + "U" * 68,
                "made_for": {"user": "ops", "rotation": None},
            },
            "roster_digest": "",
        },
    },
    "facts": {
        "platform": "cuda",
        "os": {
            "id": "ubuntu",
            "version": "24.04",
            "machine": "x86_64",
            "kernel": "6.8.0-50",
            "container": None,
            "hostname": "gpu01",
            "systemd": True,
        },
        "gpus": [{"index": 0, "name": "NVIDIA H100", "pci": "0000:18:00.0", "arch": "sm_90", "mig": False}],
        "lost_gpus": [],
        "driver": {"version": "580.178.04", "flavor": "open", "cuda": "13.0", "ibgda_options": True, "error": None},
        "toolkit": {
            "kind": "cuda",
            "home": "/usr/local/cuda",
            "version": "13.0",
            "archs": None,
            "cccl": "/usr/local/cuda/include/cccl",
            "compat": None,
        },
        "python": {
            "executable": "/opt/env/bin/python",
            "version": "3.12.3",
            "abi": "cp312",
            "prefix": "/opt/env",
            "site_packages": SITE,
            "kind": "venv",
            "externally_managed": False,
            "headers": True,
            "uid": 1001,
            "owner": "alice",
            "shared": None,
            "torch": {"version": "2.14.1+cu130", "cuda": "13.0", "hip": None, "archs": None, "requires": {}},
            "nvshmem": {"version": "3.4.5", "distribution": "nvidia-nvshmem-cu13", "path": f"{SITE}/nvidia/nvshmem"},
            "nccl": {"version": "2.30.7", "distribution": "nvidia-nccl-cu13", "path": f"{SITE}/nvidia/nccl"},
            "deepep": None,
            "packages": {},
        },
        "rdma": {"stack": "distro", "ports": []},
        "busy": {"state": False, "reasons": []},
        "scheduler": None,
        "gpu_health": None,
        "host_health": None,
        "unknown": {},
    },
}


def observation(facts=None, seen=None, **settings):
    """facts maps dotted names to the values that differ from a healthy H100 node's; kernel.* and COMPONENT.* too."""
    answer = copy.deepcopy(HEALTHY)
    for name, value in (seen or {}).items():
        (answer["components"] if name in COMPONENTS else answer)[name] = value
    for name, value in (facts or {}).items():
        *parents, last = name.split(".")
        holder = {
            "kernel": answer,
            "gdrcopy": answer["components"],
            "ssh_mesh": answer["components"],
            "job_env": answer["components"],
        }.get(name.partition(".")[0], answer["facts"])
        for parent in parents:
            holder = holder[parent]
        holder[last] = value
    python = {"gpufabric_python": "/opt/env/bin/python"} if answer["facts"]["python"] else {}
    parts = answer["components"]
    parts.update({name: completed(COMPONENTS[name].observes, part) for name, part in parts.items()})
    return inspection(resolve({**python, **settings}), completed(Observation, answer))


def inspection(settings, answer, builder=None):
    """What the controller keeps of that answer."""
    try:
        return {"settings": settings, "observation": read_observation(answer), "builder": builder}
    except Malformed as fault:
        return {"finding": garbled(fault).record()}


def received_probes(answer):
    try:
        return read_probes(answer)
    except Malformed as fault:
        return {"finding": garbled(fault).record()}


def probed(peers=None, loaded=None, **components):
    """The history of a node that has answered the probes."""
    answer = {"busy": {"state": False, "reasons": []}, "components": components}
    return History(probes={**answer, **{name: part for name, part in (("peers", peers), ("loaded", loaded)) if part}})


def gpus(*archs):
    return [{**HEALTHY["facts"]["gpus"][0], "index": index, "arch": arch} for index, arch in enumerate(archs)]


def plan(facts=None, seen=None, **settings):
    return plan_fleet({"gpu01": observation(facts, seen, **settings)})["gpu01"]


def receipts(planned):
    """What a node holds once that plan has been applied."""
    return {
        name: {
            "digest": decision.digest,
            "version": decision.step.version,
            "commits": decision.step.commits,
            "broken": None,
        }
        for name, decision in planned.decisions.items()
        if decision.step
    }


def problems(planned):
    return {finding.id: finding.severity for finding in planned.findings}


def text(planned):
    return "\n".join(" ".join(finding) for finding in planned.findings)
