"""Nodes as commit 02f2950 left them. released.json has the keys and receipts that its planner gave: never renew it."""

import json
from pathlib import Path

from support.fleet import gpus, observation

A = "a" * 40
ROCM = {
    "platform": "rocm",
    "toolkit": {"kind": "rocm", "home": "/opt/rocm", "version": "7.0", "archs": None, "cccl": None, "compat": None},
    "gpus": gpus("gfx942"),
    "python.torch": {"version": "2.9.0", "cuda": None, "hip": "7.0.0", "archs": None, "requires": {}},
}
AITER = {
    **dict.fromkeys(["installed", "image_stage", "on_pythonpath", "script", "warmup", "dockerfile"]),
    "jit": {},
    "rocm": "7.0.2-56",
}
SGLANG = {
    "kernel_folder": "sgl-kernel",
    "kernel_digest": "c" * 64,
    "digests": {"python": "d" * 64},
    "extras": ["runtime_common", "srt_hip", "test", "dev_hip"],
    "owner": None,
}
CUDA_12 = {
    "toolkit.version": "12.8",
    "toolkit.cccl": None,
    "python.torch.version": "2.10.0+cu128",
    "python.torch.cuda": "12.8",
    "python.nvshmem.distribution": "nvidia-nvshmem-cu12",
}
DEEPEP = {"gpufabric_components": "deepep"}

# The facts, the rest of the observation and the settings.
NODES = {
    "default": ({}, {}, {}),
    "debian": ({"os.id": "debian", "os.version": "12"}, {}, {}),
    "ubuntu 22.04 with CUDA 12": ({**CUDA_12, "os.version": "22.04"}, {}, {}),
    "container": ({"os.container": "docker"}, {}, {}),
    "b200": ({"gpus": gpus("sm_100")}, {}, {}),
    "gb200": ({"gpus": gpus("sm_100"), "os.machine": "aarch64"}, {}, {}),
    "own environment": ({"python.executable": "/opt/gpufabric/venv/bin/python"}, {}, {"gpufabric_python": None}),
    "deepep v1": ({}, {}, {**DEEPEP, "deepep_preset": "v1"}),
    "deepep commit": ({}, {}, {**DEEPEP, "deepep_version": A, "deepep_cpu_timeout": 300}),
    "deepep hybrid-ep": ({}, {}, {**DEEPEP, "deepep_preset": "hybrid-ep"}),
    "deepep v2": ({}, {}, {**DEEPEP, "deepep_preset": "v2"}),
    "deepep v2.5": (
        {"toolkit.version": "13.1", "driver.cuda": "13.1", "python.nccl.version": "2.32.3"},
        {},
        {**DEEPEP, "deepep_preset": "v2.5", "deepep_version": A},
    ),
    "deepep wheel": ({}, {}, {**DEEPEP, "deepep_wheel": "sgl-deep-ep==0.1.2.post1"}),
    "deepep archive": ({}, {}, {**DEEPEP, "deepep_url": "https://files.invalid/d.tar.gz", "deepep_checksum": "b" * 64}),
    "nvshmem source": ({}, {}, {**DEEPEP, "nvshmem_from": "source"}),
    "pplx": ({}, {}, {"gpufabric_components": "pplx"}),
    "mscclpp with mpi": ({}, {}, {"gpufabric_components": "mscclpp", "mscclpp_mpi": True}),
    "mscclpp on rocm": (ROCM, {}, {"gpufabric_components": "mscclpp"}),
    "aiter": (ROCM, {"aiter": AITER}, {"gpufabric_components": "aiter", "aiter_version": A}),
    "sglang_rocm": (
        ROCM,
        {"sglang_rocm": SGLANG},
        {"gpufabric_components": "sglang_rocm", "sglang_rocm_checkout": "/src/sglang"},
    ),
}
INSTALLED = json.loads(Path(__file__).with_suffix(".json").read_text())


def receipts_of(kind):
    return {
        name: {"digest": held["digest"], "version": held["version"], "commits": {}, "broken": None}
        for name, held in INSTALLED[kind].items()
    }


def node_of(kind, installed=True, facts=None, **settings):
    """The observation of such a node, or of a new one like it."""
    own_facts, seen, own_settings = json.loads(json.dumps(NODES[kind]))
    seen["receipts"] = receipts_of(kind) if installed else {}
    return observation({**own_facts, **(facts or {})}, seen, **{**own_settings, **settings})
