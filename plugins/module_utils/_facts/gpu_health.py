"""The state of the GPUs and of what joins them. docs/reference/facts.md describes it."""

from __future__ import annotations

from .._base.sysroot import Sysroot, Unknown, first_match, to_int
from .._gpu.records import GpuCounters, Inventory
from .nvidia import nvml_failure
from .nvlink_services import read_fabric_manager, read_imex
from .pci import DEVICES
from .pcie_paths import read_pcie
from .records import Docker, Facts, Gpu, GpuHealth

CONTROL_LINK = "/dev/char/195:255"  # to /dev/nvidiactl, whose numbers are fixed
DOCKER_SCOPES = "/sys/fs/cgroup/system.slice"


def read_gpu_health(root: Sysroot, facts: Facts, nvml: Inventory | None, unknown: Unknown) -> GpuHealth | None:
    if not facts["gpus"]:
        unknown["gpu_health"] = "no GPU was found"
        return None
    ports = [port for port in facts["rdma"]["ports"] if port["active"] and not port["management"]]
    devices = {gpu["pci"]: f"GPU {gpu['index']}" for gpu in facts["gpus"] if gpu["pci"]}
    devices.update({port["pci"]: port["device"] for port in ports if port["pci"]})
    cuda = facts["platform"] == "cuda"
    return {
        "gpus": _nvidia_gpus(nvml, unknown) if cuda else _amd_gpus(root, facts["gpus"], unknown),
        "pcie": read_pcie(root, devices, unknown),
        "fabric_manager": read_fabric_manager(root, facts, unknown) if cuda else None,
        "imex": read_imex(root, facts, unknown),
        "docker": _docker(root) if cuda and not facts["os"]["container"] else None,
    }


def _nvidia_gpus(nvml: Inventory | None, unknown: Unknown) -> list[GpuCounters] | None:
    health = nvml.get("health") if nvml else None
    if health is None:
        unknown["gpu_health.gpus"] = nvml_failure(nvml) or "NVML lists no GPU"
        return None
    unknown.update({f"gpu_health.{name}": reason for name, reason in health["unknown"].items()})
    return health["gpus"]


def amd_errors_file(pci: str | None) -> str:
    return f"{DEVICES}/{pci}/ras/umc_err_count"


def _amd_gpus(root: Sysroot, gpus: list[Gpu], unknown: Unknown) -> list[GpuCounters]:
    found: list[GpuCounters] = []
    for gpu in gpus:
        path = amd_errors_file(gpu["pci"])
        errors = to_int(first_match(r"^ue: (\d+)", root.text(path, 256)))
        if errors is None:
            unknown[f"gpu_health.gpus.{gpu['index']}.uncorrected_errors"] = root.why(path)
        found.append(
            {"index": gpu["index"], "uncorrected_errors": errors, "row_remap": None, "nvlinks": None, "fabric": None}
        )
    return found


def _docker(root: Sysroot) -> Docker | None:
    """None without NVIDIA's container hook. Docker's own settings can hold passwords, so its cgroups are read."""
    if not root.exists("/usr/bin/nvidia-container-runtime-hook") or not root.exists("/dev/nvidiactl"):
        return None
    specs = [name for folder in ("/etc/cdi", "/run/cdi") for name in root.names(folder) or []]
    return {
        "systemd_scopes": sum(name.startswith("docker-") for name in root.names(DOCKER_SCOPES) or []),
        "device_links": root.exists(CONTROL_LINK),
        "cdi": any("nvidia" in name for name in specs),
    }
