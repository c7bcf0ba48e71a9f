"""Checks of the GPUs and their driver, and the findings that the preflight and the peer probe make of them."""

from __future__ import annotations

from collections.abc import Iterator

from ....module_utils._checks.driver_findings import BY_CODE, BY_STATUS, OTHER, RELOAD
from ....module_utils._checks.peer_findings import PAIR_FAULTS, PCIE_REMEDY
from ....module_utils._checks.wording import CUDA
from ....module_utils._facts.gpu_health import CONTROL_LINK, DOCKER_SCOPES, amd_errors_file
from .base import Subject, check, declare
from .gpu_view import health, label, readings

_RESET = "Drain the node, then reset the GPU or reboot."
_NEWER_DRIVER = "Upgrade the driver, or set gpufabric_cuda_home to an older toolkit."


@check(
    "gpu_row_remap_failed",
    "error",
    "a GPU could not replace a bad row of its memory",
    "Drain the node, and have the GPU tested and replaced.",
    hides=("gpu_ecc_uncorrected", "gpu_row_remap_pending"),
)
def row_remap_failed(node: Subject) -> Iterator[str]:
    return _remaps(node, "failed")


@check(
    "gpu_ecc_uncorrected",
    "error",
    "a GPU's memory has uncorrected errors",
    f"{_RESET} If they come back, have it replaced.",
    hides=("gpu_row_remap_pending",),
)
def ecc_uncorrected(node: Subject) -> Iterator[str]:
    for gpu, count in readings(node, "uncorrected_errors"):
        if count:
            source = amd_errors_file(gpu["pci"]) if node.facts["platform"] == "rocm" else "NVML's volatile ECC counter"
            yield f"{label(gpu)}: {source} shows {count} uncorrected"


@check("gpu_row_remap_pending", "warning", "a GPU waits for a reset to replace a bad row of its memory", _RESET)
def row_remap_pending(node: Subject) -> Iterator[str]:
    return _remaps(node, "pending")


def _remaps(node: Subject, state: str) -> Iterator[str]:
    for gpu, remap in readings(node, "row_remap"):
        if remap[state]:
            yield f"{label(gpu)}: NVML reports a {state} row remap"


@check(
    "docker_may_lose_gpus",
    "warning",
    "systemctl daemon-reload can take the GPUs away from running containers",
    "Run nvidia-ctk system create-dev-char-symlinks --create-all now and at each boot, or use CDI. "
    "Recreate containers that have lost their GPUs.",
)
def docker_may_lose_gpus(node: Subject) -> Iterator[str]:
    docker = health(node, "docker")
    if docker and docker["systemd_scopes"] and not docker["device_links"] and not docker["cdi"]:
        yield f"{CONTROL_LINK} is missing, and Docker has containers in {DOCKER_SCOPES}"


# The preflight's.
declare("no_gpu", "error", "no GPU was found", "For a node that needs none, set gpufabric_require_gpu=false.")
declare(
    "gpu_lost",
    "error",
    "the driver has lost a GPU",
    "Look for Xid 79 in the kernel log. The node needs a power cycle or a repair.",
    hides=(
        *("gpu_unreachable", "cuda_init_failed", "cuda_init_802", "nvlink_fabric_not_ready"),
        *("expected_gpus", "drift_hardware"),
    ),
)
declare(
    "driver_mismatch",
    "error",
    "the driver's libraries differ from its loaded module",
    "Reboot the node, and hold the driver's packages.",
    hides=("cuda_init_803", "cuda_init_804", "nvml_unavailable", "fabric_manager_mismatch"),
)
declare(
    "driver_not_loaded",
    "error",
    "no GPU driver is loaded",
    "Load or install the GPU driver.",
    hides=("cuda_init_100", "cuda_library_missing", "hip_init_failed"),
)
declare(
    "driver_no_library",
    "error",
    "the driver's libraries are missing",
    "Install them; in a container, pass the GPUs in.",
    hides=("cuda_library_missing", "nvml_unavailable"),
)
declare("driver_hung", "error", "NVML hangs", RELOAD, hides=("cuda_init_hung", "nvml_unavailable"))
declare("driver_crashed", "error", "NVML crashes", RELOAD, hides=("cuda_init_crashed", "nvml_unavailable"))
declare("driver_other", "error", "NVML does not start", RELOAD, hides=("cuda_init_failed", "nvml_unavailable"))
declare("driver_too_old", "error", "the driver cannot run the toolkit's code", _NEWER_DRIVER, hides=("cuda_init_35",))
declare("driver_older_than_toolkit", "warning", "code compiled at run time may not load", _NEWER_DRIVER)

# The peer probe's.
for _code, (_summary, _remedy) in BY_CODE.items():
    declare(f"cuda_init_{_code}", "error", _summary, _remedy)
for _id, _summary, _remedy in (*BY_STATUS.values(), ("cuda_init_failed", *OTHER)):
    declare(_id, "error", _summary, _remedy)
for _id, _summary in PAIR_FAULTS.values():
    declare(_id, "error", _summary, f"Over NVLink: {CUDA.fast_link_remedy} Over PCIe: {PCIE_REMEDY}")
declare(CUDA.no_inventory[0], "warning", *CUDA.no_inventory[1:])
declare("cuda_compat_needed", "warning", "CUDA starts only with the compat libraries", "Upgrade the driver.")
declare("cuda_ipc_failed", "error", "Two processes cannot share GPU memory", CUDA.ipc_remedy)
declare("gpu_unreachable", "error", "The driver cannot reach a GPU", RELOAD)
declare("gpu_hidden", "error", "CUDA or HIP does not see every GPU", CUDA.hidden_remedy)
declare("gpu_kernel_failed", "error", "A GPU does not run a kernel", CUDA.work_remedy, hides=("peer_probe_incomplete",))
declare("mig_enabled", "warning", "MIG is on", "For multi-GPU jobs, drain the node and run nvidia-smi -mig 0.")
declare("peer_access_missing", "error", "GPUs lack required peer access", f"Run {CUDA.topology_tool} to see why.")
declare("peer_access_partial", "info", "Some GPUs have no peer access", "Keep each job within GPUs that have it.")
declare("peer_probe_incomplete", "warning", "The peer probe did not finish", "Raise gpufabric_probe_timeout.")
