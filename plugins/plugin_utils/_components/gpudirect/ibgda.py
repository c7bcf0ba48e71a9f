"""Whether the driver's IBGDA options are live, whoever configured them."""

from __future__ import annotations

from collections.abc import Iterator

from ....module_utils._base.finding import Finding
from ....module_utils._facts.nvidia import has_ibgda_options
from ....module_utils._kernel.driver_options import effective
from ..._model.node import Target


def reboot_for_options(target: Target) -> Finding | None:
    """What a node has once the options are written, unless they are live."""
    driver = target.facts["driver"]
    if target.facts["platform"] != "cuda" or not driver or driver["ibgda_options"] is not False:
        return None
    values = (f"{name}: {(driver['params'] or {}).get(name)!r}" for name in ("EnableStreamMemOPs", "RegistryDwords"))
    live = f"/proc/driver/nvidia/params has {', '.join(values)}"
    remedy = "Run playbooks/reboot.yml, or site.yml with gpufabric_allow_reboot=true."
    return Finding("reboot_required", "warning", "the IBGDA driver options are set, and not yet live", live, remedy)


def ibgda_findings(target: Target) -> Iterator[Finding]:
    if not (reboot := reboot_for_options(target)):
        return
    kernel, live = target.observation["kernel"], reboot.evidence
    if has_ibgda_options(effective(kernel["driver_options"])) and not target.node_is_container:
        if kernel["options_changed_since_boot"]:
            yield reboot
        else:  # another reboot would not help
            summary = "the IBGDA driver options were set before this boot, and are not live"
            remedy = "Rebuild the initramfs that the node really boots from, and reboot."
            yield Finding("ibgda_options_not_applied", "warning", summary, live, remedy)
    elif _needs_ibgda(target):
        summary = "DeepEP may hang between nodes, because the driver lacks the IBGDA options"
        where = " for the host" if target.node_is_container else ""
        chosen = target.node_is_container or "gpudirect" in target.node.selected
        remedy = (
            f"Set gpudirect_ibgda=true{where}{'' if chosen else ', add gpudirect to gpufabric_components'}, and reboot."
        )
        yield Finding("ibgda_options_missing", "warning", summary, live, remedy)


def _needs_ibgda(target: Target) -> bool:
    deepep = target.steps.get("deepep") if target.uses("deepep") else None
    installed = {"deep-ep", "sgl-deep-ep"} & set(target.facts["python"]["packages"] if target.facts["python"] else ())
    uses_nvshmem = "nvshmem" in deepep.built_for if deepep else installed
    return bool(uses_nvshmem) and has_data_port(target)


def has_data_port(target: Target) -> bool:
    """A container also sees the ports that it was not given."""
    ports = target.facts["rdma"]["ports"]
    return any(port["active"] and not port["management"] and port.get("device_file") is not False for port in ports)
