"""Whether a node has its GPUs, and a driver that serves them."""

from __future__ import annotations

from typing import Iterable, Iterator

from .._base.finding import Finding
from .._base.versions import numbers
from .._facts.device_access import describe_denied
from .._facts.records import Facts
from .._observation.records import Observation
from .findings.gpus import gpu_finding
from .part_history import about_gpu


def judge_gpus(observation: Observation, required: bool) -> list[Finding]:
    facts = observation["facts"]
    return [*_presence(observation, required), *_device_access(facts), *_driver_against_toolkit(facts)]


def _presence(observation: Observation, required: bool) -> Iterator[Finding]:
    facts = observation["facts"]
    health = facts.get("host_health")
    unserved = health.get("need_open_module", []) if health else []
    if unserved:
        evidence = (
            f"/proc/driver/nvidia/version shows the proprietary module; Blackwell or later: {', '.join(unserved)}"
        )
        yield gpu_finding("driver_not_open", evidence, "error" if required or facts["lost_gpus"] else "warning")
    for gpu in (gpu for gpu in facts["lost_gpus"] if gpu["pci"] not in unserved):
        evidence = gpu["reason"] + about_gpu(observation, gpu["pci"])
        yield gpu_finding("gpu_lost", evidence, summary=f"the driver has lost the GPU at {gpu['pci']}")
    error = facts["driver"]["error"] if facts["driver"] else None
    if error and (required or facts["gpus"]):
        summary = "the GPU driver does not answer"
        yield gpu_finding(f"driver_{error['kind']}", error["message"], "error" if required else "warning", summary)
    elif required and facts["platform"] != "none" and not facts["driver"]:
        yield gpu_finding("driver_not_loaded", facts["unknown"].get("driver", ""))
    elif required and not facts["gpus"] and not facts["lost_gpus"] and not unserved:
        yield gpu_finding("no_gpu", facts["unknown"].get("gpus", ""))


def _device_access(facts: Facts) -> Iterator[Finding]:
    amd = facts.get("amd")
    if amd and (access := amd["access"]) and access["denied"]:
        summary = f"{access['user']} may not open the GPUs"
        yield gpu_finding("gpu_permission_denied", describe_denied(access["denied"]), summary=summary)


def _driver_against_toolkit(facts: Facts) -> Iterator[Finding]:
    driver, toolkit = facts["driver"], facts["toolkit"]
    if not (driver and driver["cuda"] and toolkit and toolkit["kind"] == "cuda" and toolkit["version"]):
        return
    offered, needed = numbers(driver["cuda"]), numbers(toolkit["version"])
    if offered[:2] >= needed[:2]:
        return
    evidence = f"driver {driver['version']} offers CUDA {driver['cuda']}; {toolkit['home']} is {toolkit['version']}"
    if offered[0] == needed[0]:
        yield gpu_finding("driver_older_than_toolkit", evidence)
    elif not toolkit["compat"]:  # with compat libraries, the probe decides
        yield gpu_finding("driver_too_old", evidence)


def without_lost_gpus(findings: Iterable[Finding], facts: Facts) -> list[Finding]:
    """Of the peer probe's findings. The facts have named a lost GPU already, with its address."""
    return [finding for finding in findings if finding.id != "gpu_unreachable" or not facts["lost_gpus"]]
