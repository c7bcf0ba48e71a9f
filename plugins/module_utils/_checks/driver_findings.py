"""Why CUDA or HIP did not start."""

from __future__ import annotations

from typing import Iterator

from .._base.finding import Finding
from .._probes.records import DriverStart, PeerProbe
from .findings.gpus import gpu_finding

_CUDA_IDS = {"no_library": "cuda_library_missing", "hung": "cuda_init_hung", "crashed": "cuda_init_crashed"}
_CUDA_CODE_IDS: dict[int | None, str] = {
    34: "cuda_init_34",
    35: "cuda_init_35",
    100: "cuda_init_100",
    802: "cuda_init_802",
    803: "cuda_init_803",
    804: "cuda_init_804",
}
_HIP_IDS = {"no_library": "hip_library_broken", "hung": "hip_init_hung", "crashed": "hip_init_crashed"}
STALE_COMPAT = "A compat library hides the driver's own. Take its folder out of LD_LIBRARY_PATH and /etc/ld.so.conf.d."


def judge_cuda(result: PeerProbe) -> Iterator[Finding]:
    driver, compat = result["driver"], result["compat"]
    if driver["status"] == "ok" and compat:
        evidence = f"the driver supports CUDA {compat['driver_version']}, {compat['folder']} CUDA {driver['version']}"
        remedy = f"Put {compat['folder']} first in the LD_LIBRARY_PATH of jobs, or upgrade the driver."
        yield gpu_finding("cuda_compat_needed", evidence, remedy=remedy)
    if driver["status"] in ("ok", "not_tested"):
        return
    facts = [driver["detail"]]
    if driver["version"]:
        facts.append(f"{driver['library'] or 'libcuda.so.1'} supports CUDA {driver['version']}")
    elif driver["library"]:
        facts.append(f"libcuda.so.1 is {driver['library']}")
    if compat:
        facts.append(compat["detail"] or f"tried because the driver supports only CUDA {compat['driver_version']}")
    if result["visible_devices"] is not None:
        facts.append(f"CUDA_VISIBLE_DEVICES is '{result['visible_devices']}'")
    finding_id = _CUDA_IDS.get(driver["status"]) or _CUDA_CODE_IDS.get(driver["code"], "cuda_init_failed")
    yield gpu_finding(finding_id, "; ".join(filter(None, facts)), remedy=STALE_COMPAT if _is_stale(driver) else "")


def judge_hip(result: PeerProbe) -> Iterator[Finding]:
    driver = result["driver"]
    if driver["status"] not in ("ok", "not_tested"):
        denied = driver.get("denied") if driver["status"] == "failed" else None
        finding_id = "gpu_permission_denied" if denied else _HIP_IDS.get(driver["status"], "hip_init_failed")
        evidence = "; ".join(fact for fact in (driver["detail"], denied, result["visible_devices"]) if fact)
        yield gpu_finding(finding_id, evidence, "error")


def _is_stale(driver: DriverStart) -> bool:
    return driver["status"] == "failed" and driver["code"] == 803 and "/compat/" in (driver["library"] or "")
