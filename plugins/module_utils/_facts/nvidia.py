"""NVIDIA GPUs and their driver: from NVML where it answers, else from /proc and the PCI bus."""

from __future__ import annotations

import os
import re
from typing import TYPE_CHECKING

from .._base.sysroot import Sysroot, Unknown, first_match, parse_fields, to_int
from .._gpu.records import Inventory
from .gpu_models import NVIDIA, model_of
from .pci import ADDRESS, BusGpu, find_lost, numa_node

if TYPE_CHECKING:
    from .records import Driver, DriverFlavor, Gpu, Hardware, LostGpu

_PROC = "/proc/driver/nvidia"
_LIBRARY_FOLDERS = ("/usr/lib/x86_64-linux-gnu", "/usr/lib/aarch64-linux-gnu", "/usr/lib64", "/usr/local/nvidia/lib64")
_VERSION = r"(\d{3,}\.\d+(?:\.\d+)?)"
# Any other failure of NVML is that of a driver which is there.
_NO_DRIVER = ("no_library", "not_loaded", "stub")


def driver_loaded(root: Sysroot, nvml: Inventory | None) -> bool:
    if root.exists(_PROC) or root.exists("/sys/module/nvidia"):
        return True
    if nvml is None:
        return False
    return nvml["error"]["kind"] not in _NO_DRIVER if nvml["error"] else bool(nvml["gpus"] or nvml["unreachable"])


def nvml_failure(nvml: Inventory | None) -> str | None:
    """Why NVML gave no answer. It is None, and so not asked, under a sysroot."""
    if nvml is None:
        return "no GPU library is called under a sysroot"
    return nvml["error"]["message"] if nvml["error"] else None


def read_cuda_hardware(
    root: Sysroot, bus: list[BusGpu], nvml: Inventory | None, container: bool, unknown: Unknown
) -> Hardware | None:
    loaded = driver_loaded(root, nvml)
    if not loaded and not bus:
        return None
    failure = nvml_failure(nvml)
    if nvml and failure is None:
        gpus, lost = _from_nvml(root, bus, nvml, container)
    else:
        gpus, lost = _from_files(root, bus, container)
        if failure and not gpus:
            unknown["gpus"] = f"neither /proc nor the PCI bus shows a working GPU; {failure}"
    for position, gpu in enumerate(gpus):
        for key in ("name", "arch", "uuid", "mig"):
            if gpu[key] is None:
                unlisted = "; its PCI id is not one of a known model" if failure and key in ("name", "arch") else ""
                unknown[f"gpus.{position}.{key}"] = (failure or "NVML did not tell") + unlisted
    installed = nvml is not None and not (nvml["error"] and nvml["error"]["kind"] == "no_library")
    driver = _driver(root, nvml, unknown) if loaded or installed else None
    return {"platform": "cuda", "gpus": gpus, "lost_gpus": lost, "driver": driver}


def _from_nvml(root: Sysroot, bus: list[BusGpu], nvml: Inventory, container: bool) -> tuple[list[Gpu], list[LostGpu]]:
    gpus: list[Gpu] = [
        {
            "index": gpu["index"],
            "name": gpu["name"],
            "pci": gpu["pci"],
            "arch": gpu["arch"],
            "uuid": gpu["uuid"],
            "mig": gpu["mig"],
            "numa": numa_node(root, gpu["pci"]),
        }
        for gpu in nvml["gpus"]
    ]
    working = {gpu["pci"] for gpu in nvml["gpus"]}
    bus = [gpu for gpu in bus if gpu.pci in working or not _withheld(root, gpu.pci)]
    lost = find_lost(bus, working, restricted=container)
    # NVML gives no address for a GPU that it cannot reach; the bus does if it shows no other missing one.
    unreachable = nvml["unreachable"]
    missing = [gpu.pci for gpu in bus if gpu.pci not in working]
    if len(missing) == len(unreachable):
        lost = [{"pci": pci, "reason": gpu["message"]} for pci, gpu in zip(missing, unreachable)]
    elif len(lost) < len(unreachable):
        lost = [{"pci": None, "reason": f"GPU {gpu['index']}: {gpu['message']}"} for gpu in unreachable]
    return gpus, lost


def _withheld(root: Sysroot, pci: str) -> bool:
    """Kept from us on purpose, by a driver option or by a job's device cgroup."""
    information = _information(root, pci)
    device = f"/dev/nvidia{to_int(information.get('Device Minor'))}"
    return _excluded(information) or (root.exists(device) and not os.access(device, os.R_OK))


def _excluded(information: dict[str, str]) -> bool:
    return information.get("GPU Excluded") == "Yes"


def _information(root: Sysroot, pci: str) -> dict[str, str]:
    return parse_fields(root.text(f"{_PROC}/gpus/{pci}/information"), ":")


def _from_files(root: Sysroot, bus: list[BusGpu], container: bool) -> tuple[list[Gpu], list[LostGpu]]:
    devices = {gpu.pci: gpu.device for gpu in bus}
    listed = root.names(f"{_PROC}/gpus")
    addresses = list(devices) if listed is None else sorted(filter(ADDRESS.fullmatch, listed))
    gpus: list[Gpu] = []
    for pci in addresses:
        information = _information(root, pci)
        if _excluded(information):
            continue
        name, arch = model_of(NVIDIA, devices.get(pci))
        model = information.get("Model", "Unknown")
        gpus.append(
            {
                "index": len(gpus),
                "name": name if model in ("", "Unknown") else model,
                "pci": pci,
                "arch": arch,
                "uuid": first_match(r"^(GPU-[0-9a-f-]{36})$", information.get("GPU UUID")),
                "mig": None,
                "numa": numa_node(root, pci),
            }
        )
    return gpus, find_lost(bus, addresses, restricted=container)


def _driver(root: Sysroot, nvml: Inventory | None, unknown: Unknown) -> Driver:
    banner = first_match(r"^NVRM version:(.*Kernel Module.*)$", root.text(f"{_PROC}/version"))
    params = parse_fields(root.text(f"{_PROC}/params"), ":") or None
    flavor: DriverFlavor = "open" if "Open Kernel Module" in (banner or "") else "proprietary"
    driver: Driver = {
        "version": first_match(rf"\s{_VERSION}(?:\s|$)", banner)
        or first_match(f"^{_VERSION}$", root.text("/sys/module/nvidia/version"))
        or (nvml["driver_version"] if nvml else None),
        "flavor": flavor if banner else None,
        "cuda": nvml["cuda"] if nvml else None,
        "ibgda_options": has_ibgda_options(params) if params else None,
        "params": params,
        "library_version": _library_version(root),
        "error": nvml["error"] if nvml else None,
    }
    reasons = {
        **dict.fromkeys(("version", "flavor"), root.why(f"{_PROC}/version")),
        **dict.fromkeys(("ibgda_options", "params"), root.why(f"{_PROC}/params")),
        "cuda": nvml_failure(nvml) or "NVML did not tell",
        "library_version": "no libnvidia-ml.so.1 that links to a versioned file is in the usual folders",
    }
    unknown.update({f"driver.{key}": reason for key, reason in reasons.items() if driver.get(key) is None})
    error = driver["error"]
    if error and error["kind"] == "mismatch" and driver["version"] and driver["library_version"]:
        versions = f"{_PROC}/version has {driver['version']}, libnvidia-ml.so.1 is {driver['library_version']}"
        driver["error"] = {**error, "message": f"{error['message']}; {versions}"}
    return driver


def has_ibgda_options(params: dict[str, str]) -> bool:
    dwords = parse_fields(re.sub("[;,]", "\n", params.get("RegistryDwords", "")), "=")
    return params.get("EnableStreamMemOPs") == "1" and to_int(dwords.get("PeerMappingOverride"), 0) == 1


def _library_version(root: Sysroot) -> str | None:
    files = (root.real(f"{folder}/libnvidia-ml.so.1") for folder in _LIBRARY_FOLDERS)
    return next(filter(None, (first_match(rf"\.so\.{_VERSION}$", file) for file in files)), None)
