"""The GPUs and ports as parts that can fail and be replaced: what tells each from its successor, and its counters."""

from __future__ import annotations

import re
from typing import Iterator, TypedDict

from .._base.sysroot import Sysroot, first_match, to_int
from .._gpu.xid import slot_of
from .pci import DEVICES
from .rails import data_ports
from .rdma import port_folder, port_name
from .records import Facts, Port

FLAP_COUNTERS = ("link_downed", "carrier_down_count")
# Those that count what a peer does wrong, such as rnr_nak_retry_err, say nothing of this node.
_PORT_COUNTERS = (
    "link_downed",
    "link_error_recovery",
    "local_link_integrity_errors",
    "excessive_buffer_overrun_errors",
    "symbol_error",
)
_PCIE_COUNTERS = ("aer_dev_fatal", "aer_dev_nonfatal")
_VPD_SIZE = 512


class Part(TypedDict):
    name: str  # with its place
    identity: str | None  # a UUID or GUID
    serial: str | None


def gpu_place(pci: str) -> str:
    return slot_of(pci)


def port_place(pci: str | None, device: str, port: int) -> str:
    return f"{pci or device}/{port}"


def read_parts(root: Sysroot, facts: Facts) -> dict[str, Part]:
    """By place. An adapter's serial number is slow to read, so that is left to adapter_serial."""
    health = facts["gpu_health"]
    serials = {own["index"]: own.get("serial") for own in (health["gpus"] or [] if health else [])}
    parts: dict[str, Part] = {}
    for gpu in (gpu for gpu in reversed(facts["gpus"]) if gpu["pci"]):  # the first partition names a card
        pci = gpu["pci"] or ""
        serial = serials.get(gpu["index"]) or _word(root.text(f"{DEVICES}/{pci}/serial_number", 64))
        parts[gpu_place(pci)] = Part(name=f"GPU {gpu['index']} at {pci}", identity=gpu["uuid"], serial=serial)
    for place, port in ports_by_place(facts).items():
        name = port_name(port) + (f" at {port['pci']}" if port["pci"] else "")
        guid = _word(root.text(f"/sys/class/infiniband/{port['device']}/node_guid", 64))
        parts[place] = Part(name=name, identity=guid, serial=None)
    return parts


def ports_by_place(facts: Facts) -> dict[str, Port]:
    return {port_place(port["pci"], port["device"], port["port"]): port for port in data_ports(facts)}


def adapter_serial(root: Sysroot, pci: str) -> str | None:
    """The field SN of its product data: the keyword, a length, and the text."""
    data = root.data(f"{DEVICES}/{pci}/vpd", _VPD_SIZE) or b""
    found = re.search(rb"SN([\x04-\x1f])", data)
    return _word(data[found.end() :][: found[1][0]].decode(errors="replace")) if found else None


def read_counters(root: Sysroot, facts: Facts) -> dict[str, dict[str, int]]:
    """By place. A device that does not keep a counter has none."""
    found = {gpu_place(gpu["pci"]): dict(_pcie(root, gpu["pci"])) for gpu in facts["gpus"] if gpu["pci"]}
    for place, port in ports_by_place(facts).items():
        found[place] = dict([*_link(root, port), *(_pcie(root, port["pci"]) if port["pci"] else ())])
    return {place: {name: n for name, n in own.items() if n is not None} for place, own in found.items()}


def _link(root: Sysroot, port: Port) -> Iterator[tuple[str, int | None]]:
    if port["link_layer"] == "Ethernet" and port["netdev"]:
        yield "carrier_down_count", to_int(root.text(f"/sys/class/net/{port['netdev']}/carrier_down_count", 64))
    elif port["link_layer"] == "InfiniBand":
        yield from ((name, to_int(root.text(f"{port_folder(port)}/counters/{name}", 64))) for name in _PORT_COUNTERS)


def _pcie(root: Sysroot, pci: str) -> Iterator[tuple[str, int | None]]:
    for name in _PCIE_COUNTERS:
        text = root.text(f"{DEVICES}/{pci}/{name}", 4096)
        # A driver that asks for a register which its device lacks causes an unsupported request.
        harmless = to_int(first_match(r"^UnsupReq (\d+)", text)) or 0
        total = to_int(first_match(r"^TOTAL_ERR_\w+ (\d+)", text))
        yield name, None if total is None else max(total - harmless, 0)


def _word(text: str | None) -> str | None:
    return first_match(r"\A\s*([\w:-]{4,64})\s*\Z", text)
