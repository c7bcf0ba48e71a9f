"""Why the CUDA driver did not start, and what to do about it."""

from __future__ import annotations

from typing import Any

RELOAD = "Read the kernel log for Xid messages, then drain the node and reboot it."
RELOAD_AMD = "Read the kernel log for amdgpu messages, then drain the node and reboot it."
JOIN_GROUP = "Add the user to the group that owns the devices, and log in again. In a container, use --group-add GID."

BY_STATUS = {
    "no_library": (
        "cuda_library_missing",
        "The CUDA driver library does not load",
        "Install the driver's user-space libraries. In a container, give it the GPUs with the compute capability.",
    ),
    "hung": ("cuda_init_hung", "CUDA hangs when it starts", RELOAD),
    "crashed": ("cuda_init_crashed", "CUDA crashes when it starts", RELOAD),
}
BY_CODE = {
    34: (
        "The toolkit's stub library is loaded in place of the CUDA driver",
        "Take the toolkit's stubs folder out of LD_LIBRARY_PATH and /etc/ld.so.conf.d, then run ldconfig.",
    ),
    35: (
        "The driver is too old for the CUDA toolkit",
        "Upgrade the driver, choose an older toolkit, or on data-centre GPUs install its cuda-compat package.",
    ),
    100: (
        "CUDA finds no GPU",
        "Check that the nvidia module is loaded, that this user may open /dev/nvidia*, "
        "and that CUDA_VISIBLE_DEVICES does not hide the GPUs.",
    ),
    802: (
        "The NVSwitch fabric is not ready",
        "Start nvidia-fabricmanager at the driver's exact version; HGX B200 and later also need nvlsm and the ib_umad "
        "module. On an NVL72 rack, check the switch trays. nvidia-smi -q must show the fabric state Completed.",
    ),
    803: (
        "The CUDA driver library does not match the kernel module",
        "Reboot if the driver was upgraded. Otherwise install the libraries of the loaded module's version.",
    ),
    804: (
        "Forward compatibility is not supported on these GPUs",
        "Remove the cuda-compat libraries from the library path, then upgrade the driver or choose an older toolkit.",
    ),
}
STALE_COMPAT = "A compat library hides the driver's own. Take its folder out of LD_LIBRARY_PATH and /etc/ld.so.conf.d."
OTHER = ("CUDA does not start", f"Check that the nvidia_uvm module is loaded and /dev/nvidia-uvm exists. {RELOAD}")
HIP_BY_STATUS = {
    "no_library": ("hip_library_broken", "The HIP library does not load", "Install the ROCm runtime again."),
    "hung": ("hip_init_hung", "HIP hangs when it starts", RELOAD_AMD),
    "crashed": ("hip_init_crashed", "HIP crashes when it starts", RELOAD_AMD),
    "failed": (
        "hip_init_failed",
        "HIP does not start",
        "Check that amdgpu is loaded, that this ROCm supports the GPUs, and that no variable hides them. "
        "Give a container /dev/kfd and /dev/dri.",
    ),
}


def finding(name: str, severity: str, summary: str, evidence: str, remedy: str) -> dict[str, str]:
    return {"id": name, "severity": severity, "summary": summary, "evidence": evidence, "remedy": remedy}


def judge_driver(result: dict[str, Any]) -> list[dict[str, str]]:
    driver, compat = result["driver"], result["compat"]
    if driver["status"] == "ok" and compat:
        summary = "CUDA starts only with the compat libraries"
        evidence = f"the driver supports CUDA {compat['driver_version']}, {compat['folder']} CUDA {driver['version']}"
        remedy = f"Put {compat['folder']} first in the LD_LIBRARY_PATH of jobs, or upgrade the driver."
        return [finding("cuda_compat_needed", "warning", summary, evidence, remedy)]
    if driver["status"] in ("ok", "not_tested"):
        return []
    name, summary, remedy = BY_STATUS.get(driver["status"]) or _by_code(driver)
    facts = [driver["detail"]]
    if driver["version"]:
        facts.append(f"{driver['library'] or 'libcuda.so.1'} supports CUDA {driver['version']}")
    if compat:
        facts.append(compat["detail"] or f"tried because the driver supports only CUDA {compat['driver_version']}")
    if result["visible_devices"] is not None:
        facts.append(f"CUDA_VISIBLE_DEVICES is '{result['visible_devices']}'")
    return [finding(name, "error", summary, "; ".join(facts), remedy)]


def judge_hip(result: dict[str, Any]) -> list[dict[str, str]]:
    driver = result["driver"]
    if driver["status"] in ("ok", "not_tested"):
        return []
    name, summary, remedy = HIP_BY_STATUS[driver["status"]]
    facts = [driver["detail"]]
    if driver["status"] == "failed" and driver.get("denied"):
        name, summary, remedy = "gpu_permission_denied", "This user may not open the GPUs", JOIN_GROUP
        facts.append(driver["denied"])
    if result["visible_devices"] is not None:
        facts.append(result["visible_devices"])
    return [finding(name, "error", summary, "; ".join(facts), remedy)]


def _by_code(driver: dict[str, Any]) -> tuple[str, str, str]:
    code = driver["code"]
    summary, remedy = BY_CODE.get(code, OTHER)
    if code == 803 and "/compat/" in (driver["library"] or ""):
        remedy = STALE_COMPAT
    return (f"cuda_init_{code}" if code in BY_CODE else "cuda_init_failed"), summary, remedy
