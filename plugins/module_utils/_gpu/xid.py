"""The faults that NVIDIA's drivers write to the kernel log, and what NVIDIA says to do about each."""

from __future__ import annotations

import re
from typing import Literal, NamedTuple

# "application" and "none" ask nothing of the node. "unknown" is for a code that the catalogue does not have.
Action = Literal["reboot", "power", "reset", "switch", "application", "none", "unknown"]

# The immediate actions in NVIDIA's catalogue of 2025-10-29, docs.nvidia.com/deploy/xid-errors.
_CODES: dict[Action, tuple[int, ...]] = {
    "reboot": (79, 151),
    "power": (54,),
    # 48 and 74 have procedures of their own, which usually end in a reset.
    "reset": (46, 48, 62, 64, 74, 95, 109, 110, 119, 120, 136, 140, 143, 155, 156, 158),
    "application": (
        *(8, 11, 13, 25, 31, 32, 39, 40, 41, 60, *range(68, 73), 75, 76, 77, 80, *range(82, 87), 88, 89, 94),
        *(*range(96, 106), *range(126, 136), 139),
    ),
    # 45, 171 and 172 only accompany another Xid.
    "none": (37, 38, 43, 44, 45, 63, 66, 67, 92, 93, 106, 107, 108, 121, 137, 141, 152, 153, 157, 160, 161, 171, 172),
}
_ACTIONS = {code: action for action, codes in _CODES.items() for code in codes}
_NVLINK_5 = range(144, 151)  # these say themselves whether they are fatal
FALLEN_OFF_THE_BUS = 79
RECOVERY_CHANGED = 154  # its text names the recovery that the driver wants now

ADVICE: dict[Action, str] = {
    "reboot": "restart the machine",
    "power": "check the GPU's power cables",
    "reset": "reset the GPU",
    "switch": "reset all GPUs and NVSwitches, or restart the machine",
    "application": "restart the application",
    "none": "no action is needed",
    "unknown": "look the code up at docs.nvidia.com/deploy/xid-errors",
}

_SLOT = r"(?P<slot>(?:[0-9a-f]{4,8}:)?[0-9a-f]{2}:[0-9a-f]{2})"
_XID = re.compile(rf"\b(?P<kind>S?Xid) \((?:PCI:)?{_SLOT}[^)]{{0,40}}\): (?P<code>\d{{1,6}}), ?(?P<text>.*)", re.I)
# With no Xid. The longer form takes three lines, which /dev/kmsg gives as one record.
_FALLEN = re.compile(rf"NVRM: (?:The NVIDIA )?GPU (?:at )?{_SLOT}\b.{{0,200}}?fallen off the bus", re.I | re.S)


class Xid(NamedTuple):
    kind: Literal["Xid", "SXid"]  # of a GPU, or of an NVSwitch
    slot: str  # the PCI address without its function, such as 0000:3b:00
    code: int
    text: str
    action: Action


def parse_xid(message: str) -> Xid | None:
    if found := _XID.search(message):
        code, text = int(found["code"]), found["text"].strip()
        if found["kind"].lower() == "sxid":
            return Xid("SXid", slot_of(found["slot"]), code, text, "switch" if _fatal(text) else "none")
        return Xid("Xid", slot_of(found["slot"]), code, text, _action(code, text))
    if found := _FALLEN.search(message):
        return Xid("Xid", slot_of(found["slot"]), FALLEN_OFF_THE_BUS, "GPU has fallen off the bus.", "reboot")
    return None


def slot_of(address: str) -> str:
    """The driver, NVML and sysfs each write a PCI address in their own way."""
    found = re.fullmatch(r"(?:([0-9a-f]+):)?(\w+:\w+)", address.lower().partition(".")[0])
    return f"{int(found[1] or '0', 16):04x}:{found[2]}" if found else address


def _action(code: int, text: str) -> Action:
    if code in _NVLINK_5:
        return "reset" if _fatal(text) else "none"
    if code == RECOVERY_CHANGED:
        wanted = text.rpartition(" to ")[2].lower()
        return "reboot" if "reboot" in wanted else "reset" if "reset" in wanted else "none"
    return _ACTIONS.get(code, "unknown")


def _fatal(text: str) -> bool:
    return bool(re.search(r"(?<![\w-])fatal\b", text, re.I))
