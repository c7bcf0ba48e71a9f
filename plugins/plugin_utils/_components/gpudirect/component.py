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
from ....module_utils._runtime.changes import unit_evidence
from ..._model.component import Component, Conflict, Node, NotUsable, Step
from ..._recipes.in_use import in_use


class GpuDirect(Component):
    name = "gpudirect"
    changes_system = True

    def applies(self, node: Node) -> None:
        if node.facts["platform"] != "cuda" or not node.facts["driver"]:
            raise NotUsable("it needs NVIDIA GPUs")

    def plan(self, node: Node) -> Step:
        path, options = _path(node), _options(node)
        loaded = node.seen["kernel"]["loaded"]
        module = path if path in PEER_MODULES and not node.in_container else None
        step = Step(path, {"peer_module": module, "options": options}, {"files": []})
        if module:
            step.evidence = {**unit_evidence(UNIT), "modules": [module]}
        if options:
            step.evidence["files"].append(OUR_FILE)
            step.evidence["texts"] = {str(initramfs_marker(node.prefix)): options}
        step.gentle = options is None and (module is None or module in loaded)
        if path == "none" and _has_use_for_it(node) and (lack := why_no_dmabuf(node.facts)):
            remedy = "Use the open driver on Linux 5.12 or later, or an RDMA stack that nvidia_peermem works with."
            evidence = f"{lack}; {_why_no_module(node)}"
            step.findings.append(
                Finding("gpudirect_unavailable", "warning", "NICs cannot reach GPU memory", evidence, remedy)
            )
        return step


def _why_no_module(node: Node) -> str:
    installed = node.seen["kernel"]["peer_modules"]
    if not installed or node.in_container:
        return "/sys/module has no nvidia_peermem"
    return f"{installed[0]} cannot load, since modules.symbols has no ib_register_peer_memory_client"


def _has_use_for_it(node: Node) -> bool:
    """A container also sees the ports that it was not given."""
    ports = node.facts["rdma"]["ports"]
    return any(port["active"] and not port["management"] and port.get("device_file") is not False for port in ports)


def _path(node: Node) -> str:
    kernel, wanted = node.seen["kernel"], node.settings["gpudirect_path"]
    dmabuf = node.facts["driver"]["flavor"] == "open" and not why_no_dmabuf(node.facts)
    # Without the RDMA core's peer memory interface, these modules do not load.
    loadable = kernel["peer_modules"] if kernel["peer_memory_api"] and not node.in_container else []
    offered = [name for name in (*kernel["loaded"], *loadable) if name in PEER_MODULES] + ["dmabuf"] * dmabuf
    if wanted == "auto":
        return offered[0] if offered and node.facts["rdma"]["ports"] else "none"
    if wanted not in (*offered, *kernel["peer_modules"]):
        evidence = f"it has {', '.join(offered) or 'no path'}"
        raise Conflict(
            "gpudirect_unavailable", f"the node does not have {wanted}", evidence, "Set gpudirect_path=auto."
        )
    return wanted


def _options(node: Node) -> str | None:
    """The text of our modprobe file; empty to remove it; None to leave it all alone."""
    kernel, wanted = node.seen["kernel"], node.settings["gpudirect_ibgda"]
    theirs = [option for option in kernel["driver_options"] if option["source"] != OUR_FILE]
    ours = len(theirs) < len(kernel["driver_options"])
    if node.in_container or wanted is False or not (wanted or ours):
        return "" if wanted is False and not node.in_container else None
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


def ibgda_findings(node: Node) -> Iterator[Finding]:
    """Whoever configured the options, and whether or not the role gpudirect runs."""
    driver, kernel = node.facts["driver"], node.seen["kernel"]
    if node.facts["platform"] != "cuda" or not driver or driver["ibgda_options"] is not False:
        return
    values = (f"{name}: {driver['params'].get(name)!r}" for name in ("EnableStreamMemOPs", "RegistryDwords"))
    live = f"/proc/driver/nvidia/params has {', '.join(values)}"
    if has_ibgda_options(effective(kernel["driver_options"])) and not node.in_container:
        if kernel["options_changed_since_boot"]:
            remedy = "Run playbooks/reboot.yml, or site.yml with gpufabric_allow_reboot=true."
            yield Finding(
                "reboot_required", "warning", "the IBGDA driver options are set, and not yet live", live, remedy
            )
        else:  # another reboot would not help
            summary = "the IBGDA driver options were set before this boot, and are not live"
            remedy = "Rebuild the initramfs that the node really boots from, and reboot."
            yield Finding("ibgda_options_not_applied", "warning", summary, live, remedy)
    elif _needs_ibgda(node):
        summary = "DeepEP may hang between nodes, because the driver lacks the IBGDA options"
        remedy = f"Set gpudirect_ibgda=true{' for the host' if node.in_container else ''}, and reboot."
        yield Finding("ibgda_options_missing", "warning", summary, live, remedy)


def _needs_ibgda(node: Node) -> bool:
    deepep = node.steps.get("deepep") if in_use(node, "deepep") else None
    installed = {"deep-ep", "sgl-deep-ep"} & set((node.facts["python"] or {}).get("packages", ()))
    uses_nvshmem = deepep.parameters["package"]["proof"]["nvshmem"] if deepep else installed
    return bool(uses_nvshmem) and _has_use_for_it(node)
