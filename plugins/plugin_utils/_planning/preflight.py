"""What is wrong with a node before any component is considered. An error here leaves the node unchanged."""

from __future__ import annotations

from collections.abc import Iterator

from ...module_utils._base.files import untrusted
from ...module_utils._base.finding import Finding
from ...module_utils._checks.driver_findings import JOIN_GROUP
from ...module_utils._facts.device_access import describe_denied
from .._config.versions import release
from .._model.component import Node

_DRIVER_REMEDIES = {
    "mismatch": "The driver's packages were upgraded under the loaded module. Reboot the node.",
    "no_library": "Install the driver's libraries; in a container, pass the GPUs in. gpufabric installs no driver.",
    "not_loaded": "Load or install the GPU driver. gpufabric installs no driver.",
}


def preflight(node: Node) -> list[Finding]:
    checks = (_gpus, _device_access, _driver_against_toolkit, _named_paths)
    return [finding for check in checks for finding in check(node)]


def _gpus(node: Node) -> Iterator[Finding]:
    facts, required = node.facts, node.settings["gpufabric_require_gpu"]
    for gpu in facts["lost_gpus"]:
        remedy = "Look for Xid 79 in the kernel log. The node needs a power cycle or a repair."
        yield Finding("gpu_lost", "error", f"the driver has lost the GPU at {gpu['pci']}", gpu["reason"], remedy)
    error = (facts["driver"] or {}).get("error")
    if error and (required or facts["gpus"]):
        remedy = _DRIVER_REMEDIES.get(error["kind"], "Look for Xid errors in the kernel log, then reboot the node.")
        summary = "the GPU driver does not answer"
        yield Finding(f"driver_{error['kind']}", "error" if required else "warning", summary, error["message"], remedy)
    elif required and facts["platform"] != "none" and not facts["driver"]:
        evidence = facts["unknown"].get("driver", "")
        yield Finding("driver_not_loaded", "error", "no GPU driver is loaded", evidence, _DRIVER_REMEDIES["not_loaded"])
    elif required and not facts["gpus"] and not facts["lost_gpus"]:
        remedy = "For builders, login nodes and image builds, set gpufabric_require_gpu=false."
        yield Finding("no_gpu", "error", "no GPU was found", facts["unknown"].get("gpus", ""), remedy)


def _device_access(node: Node) -> Iterator[Finding]:
    access = (node.facts.get("amd") or {}).get("access")
    if access and access["denied"]:
        summary = f"{access['user']} may not open the GPUs"
        yield Finding("gpu_permission_denied", "warning", summary, describe_denied(access["denied"]), JOIN_GROUP)


def _driver_against_toolkit(node: Node) -> Iterator[Finding]:
    driver, toolkit = node.facts["driver"], node.facts["toolkit"]
    if not (driver and driver["cuda"] and toolkit and toolkit["kind"] == "cuda"):
        return
    offered, needed = release(driver["cuda"]), release(toolkit["version"])
    if offered[:2] >= needed[:2]:
        return
    evidence = f"driver {driver['version']} offers CUDA {driver['cuda']}; {toolkit['home']} is {toolkit['version']}"
    remedy = "Upgrade the driver, or set gpufabric_cuda_home to an older toolkit."
    if offered[0] == needed[0]:
        summary = "the driver is older than the toolkit, so code compiled at run time may not load"
        yield Finding("driver_older_than_toolkit", "warning", summary, evidence, remedy)
    elif not toolkit["compat"]:  # with compat libraries, the probe decides
        yield Finding("driver_too_old", "error", "the driver cannot run this toolkit's code", evidence, remedy)


def _named_paths(node: Node) -> Iterator[Finding]:
    if node.seen["prefix_untrusted"]:
        yield untrusted(node.prefix, node.seen["prefix_untrusted"]).finding
    for setting, fact in (("gpufabric_python", "python"), ("gpufabric_cuda_home", "toolkit")):
        if node.settings[setting] and not node.facts[fact]:
            summary = f"{setting} names {node.settings[setting]}, which cannot be used"
            yield Finding(f"{fact}_unusable", "error", summary, node.facts["unknown"].get(fact, ""), "Correct it.")
