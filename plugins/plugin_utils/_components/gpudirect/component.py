"""How the NIC reaches GPU memory, and the driver options that IBGDA needs."""

from __future__ import annotations

import re
from collections.abc import Iterator

from ....module_utils._base.finding import Finding
from ....module_utils._checks.peer_memory import why_no_dmabuf
from ....module_utils._components.gpudirect.ensure import UNIT
from ....module_utils._facts.nvidia import has_ibgda_options
from ....module_utils._kernel.driver_options import OUR_FILE, effective, initramfs_marker, options_text
from ....module_utils._kernel.observe import PEER_MODULES
from ....module_utils._receipts.units import unit_evidence
from ..._model.component import Component
from ..._model.node import Target
from ..._model.refusals import Conflict, NotUsable
from ..._model.step import Step
from .ibgda import has_data_port, ibgda_findings, reboot_for_options


class GpuDirect(Component):
    name = "gpudirect"
    is_early = True
    remembered = ("gpudirect_path", "gpudirect_ibgda")
    changes_system = True

    def applies(self, target: Target) -> None:
        if target.facts["platform"] != "cuda" or not target.facts["driver"]:
            raise NotUsable("it needs NVIDIA GPUs")

    def plan(self, target: Target) -> Step:
        path, options = _path(target), _options(target)
        loaded = target.observation["kernel"]["loaded"]
        module = path if path in PEER_MODULES and not target.node_is_container else None
        step = Step(path, {"peer_module": module, "options": options}, {"files": []})
        if module:
            step.evidence = {**unit_evidence(UNIT), "modules": [module]}
        if options:
            step.evidence["files"].append(OUR_FILE)
            step.evidence["texts"] = {str(initramfs_marker(target.prefix)): options}
        step.safe_while_busy = options is None and (module is None or module in loaded)
        _foresee(target, step, module, options)
        if path == "none" and has_data_port(target) and (lack := why_no_dmabuf(target.facts)):
            remedy = "Use the open driver on Linux 5.12 or later, or an RDMA stack that nvidia_peermem works with."
            evidence = f"{lack}; {_why_no_module(target)}"
            step.findings.append(
                Finding("gpudirect_unavailable", "warning", "NICs cannot reach GPU memory", evidence, remedy)
            )
        return step

    def review(self, environment: Target) -> Iterator[Finding]:
        return ibgda_findings(environment)


def _foresee(target: Target, step: Step, module: str | None, options: str | None) -> None:
    effects, configured = step.effects, target.observation["kernel"]["driver_options"]
    ours = any(option["source"] == OUR_FILE for option in configured)
    effects.clears += ["peer_module_not_loaded"] if module else []
    if options:
        effects.actions.append("rebuild the initramfs" + (" if the options have changed" if ours else ""))
        if not ours and (reboot := reboot_for_options(target)):
            effects.brings.append(reboot)
            effects.clears.append("ibgda_options_missing")
    elif ours and options is not None:
        effects.actions += [f"remove {OUR_FILE}", "rebuild the initramfs"]


def _why_no_module(target: Target) -> str:
    installed = target.observation["kernel"]["peer_modules"]
    if not installed or target.node_is_container:
        return "/sys/module has no nvidia_peermem"
    return f"{installed[0]} cannot load, since modules.symbols has no ib_register_peer_memory_client"


def _path(target: Target) -> str:
    kernel, wanted = target.observation["kernel"], target.settings["gpudirect_path"]
    driver = target.facts["driver"]
    dmabuf = driver is not None and driver["flavor"] == "open" and not why_no_dmabuf(target.facts)
    # Without the RDMA core's peer memory interface, these modules do not load.
    loadable = kernel["peer_modules"] if kernel["peer_memory_api"] and not target.node_is_container else []
    offered = [name for name in (*kernel["loaded"], *loadable) if name in PEER_MODULES] + ["dmabuf"] * dmabuf
    if wanted == "auto":
        return offered[0] if offered and target.facts["rdma"]["ports"] else "none"
    if wanted not in (*offered, *kernel["peer_modules"]):
        evidence = f"it has {', '.join(offered) or 'no path'}"
        raise Conflict(
            "gpudirect_unavailable", f"the node does not have {wanted}", evidence, "Set gpudirect_path=auto."
        )
    return wanted


def _options(target: Target) -> str | None:
    """The text of our modprobe file; empty to remove it; None to leave it all alone."""
    kernel, wanted = target.observation["kernel"], target.settings["gpudirect_ibgda"]
    theirs = [option for option in kernel["driver_options"] if option["source"] != OUR_FILE]
    ours = len(theirs) < len(kernel["driver_options"])
    if target.node_is_container or wanted is False or not (wanted or ours):
        return "" if wanted is False and not target.node_is_container else None
    if has_ibgda_options(effective(theirs)) and not ours:
        return None
    later = [o for o in theirs if o["source"] == "/proc/cmdline" or _file_name(o["source"]) > _file_name(OUR_FILE)]
    needed = {"EnableStreamMemOPs": "1", "RegistryDwords": "PeerMappingOverride=1"}
    if not has_ibgda_options({**needed, **effective(later)}):
        summary, evidence = "the driver options would be overridden", f"{later[-1]['source']} sets {later[-1]['name']}"
        remedy = "Add PeerMappingOverride=1 and NVreg_EnableStreamMemOPs=1 there."
        raise Conflict("driver_options_overridden", summary, evidence, remedy)
    dwords = effective(theirs).get("RegistryDwords", "")
    if not re.fullmatch(r"[\w=;,. -]*", dwords, re.ASCII):
        raise Conflict("driver_options_unreadable", "RegistryDwords cannot be merged", dwords, "Correct its quoting.")
    modules = sorted({"nvidia", *(name for name in kernel["driver_modules"] if re.fullmatch(r"\w+", name))})
    return options_text(modules, dwords)


def _file_name(path: str) -> str:
    return path.rpartition("/")[2]
