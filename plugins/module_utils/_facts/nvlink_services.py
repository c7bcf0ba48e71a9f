"""What an NVSwitch fabric needs on the node: Fabric Manager on a board with switches, IMEX on a rack's tray."""

from __future__ import annotations

import re

from .._base.sysroot import Sysroot, Unknown, first_match, parse_fields, to_int
from .records import FabricManager, Facts, Imex

SWITCHES = "/proc/driver/nvidia-nvswitch/devices"
NVLSM = "/opt/nvidia/nvlsm/sbin/nvlsm"
UMAD = "/sys/class/infiniband_mad/abi_version"
PACKAGES = "/var/lib/dpkg/status"
IMEX_CHANNELS = "/dev/nvidia-caps-imex-channels"
_IMEX_FOLDER = "/etc/nvidia-imex"
_PACKAGE = r"^Package: nvidia-fabricmanager(?:-\d+)?\nStatus: \w+ ok installed\n(?:.+\n)*?Version: (?:\d+:)?([\d.]+)"
_ADDRESS = re.compile(r"[\w.:%-]{1,253}", re.ASCII)


def read_fabric_manager(root: Sysroot, facts: Facts, unknown: Unknown) -> FabricManager | None:
    """None on a node with no switches of its own. From NVLink 5 on, they show only as management ports."""
    managed_by_ports = any(port["management"] for port in facts["rdma"]["ports"])
    if not managed_by_ports and not root.names(SWITCHES):
        return None
    version = first_match(_PACKAGE, root.text(PACKAGES, 64 << 20))
    if version is None:
        unknown["gpu_health.fabric_manager.version"] = f"{PACKAGES} lists no Fabric Manager"
    needs = (NVLSM, UMAD) if managed_by_ports and not facts["os"]["container"] else ()
    return {
        "running": _running(root, facts, "nv-fabricmanager", "fabric_manager", unknown),
        "version": version,
        "lacks": [path for path in needs if not root.exists(path)],
    }


def read_imex(root: Sysroot, facts: Facts, unknown: Unknown) -> Imex | None:
    """None except on the trays of an NVLink rack."""
    if not any(re.search(r"\bGB[23]00\b", gpu["name"] or "") for gpu in facts["gpus"]):
        return None
    named = parse_fields(root.text(f"{_IMEX_FOLDER}/config.cfg"), "=").get("IMEX_NODE_CONFIG_FILE")
    nodes_file = named if named and named.isprintable() else f"{_IMEX_FOLDER}/nodes_config.cfg"
    text = root.text(nodes_file, 1 << 16)
    if text is None:
        unknown["gpu_health.imex.nodes"] = root.why(nodes_file)
    lines = (line.partition("#")[0].strip() for line in (text or "").splitlines())
    channels = root.names(IMEX_CHANNELS) or []
    return {
        "running": _running(root, facts, "nvidia-imex", "imex", unknown),
        "enabled": bool(root.link_name("/etc/systemd/system/multi-user.target.wants/nvidia-imex.service")),
        "nodes_file": nodes_file,
        "nodes": None if text is None else list(filter(_ADDRESS.fullmatch, lines)),
        "major": to_int(first_match(r"^ *(\d+) nvidia-caps-imex-channels$", root.text("/proc/devices"))),
        "channels": None
        if root.denied(IMEX_CHANNELS)
        else [{"name": name, "major": root.device_major(f"{IMEX_CHANNELS}/{name}")} for name in channels[:16]],
    }


def _running(root: Sysroot, facts: Facts, program: str, fact: str, unknown: Unknown) -> bool | None:
    """The kernel cuts a process's name to 15 characters."""
    if any(root.text(f"/proc/{pid}/comm", 64) == program[:15] for pid in root.names("/proc") or [] if pid.isdigit()):
        return True
    if facts["os"]["container"] or not root.text("/proc/1/comm", 64):
        unknown[f"gpu_health.{fact}.running"] = "the host's processes cannot be seen from here"
        return None
    return False
