"""A firewall that is set to refuse the ports on which jobs listen. Only its files are read, not the kernel's rules."""

from __future__ import annotations

import re
from typing import Iterator, Tuple

from .._base.sysroot import Sysroot, Unknown, first_match
from .network import LOCAL_ONLY
from .records import Firewall

_Span = Tuple[int, int]
_EVERY_PORT = (1, 65535)
_UFW_RULES = [f"/etc/ufw/{part}{family}.rules" for part in ("user", "before", "after") for family in ("", "6")]
_FIREWALLD = "/etc/firewalld"
_CONNECTIONS = "/etc/NetworkManager/system-connections"


def read_firewall(root: Sysroot, unknown: Unknown) -> Firewall | None:
    """None unless no rule admits anybody to all ephemeral ports. Whom a rule admits is not judged."""
    span = re.fullmatch(r"(\d{1,5})\s+(\d{1,5})", root.text("/proc/sys/net/ipv4/ip_local_port_range") or "", re.ASCII)
    first, last = map(int, span.groups()) if span else (32768, 60999)  # the kernel's default
    for name, read in (("ufw", _ufw), ("firewalld", _firewalld)):
        files = _Files(root)
        policy, admitted = read(root, files)
        if files.denied:
            unknown["host_health.firewall"] = root.why(files.denied[0])
        elif policy and not _covers(admitted, first, last):
            return {"name": name, "policy": policy, "first_port": first, "last_port": last}
    return None


class _Files:
    """Reads without comments, and notes what only root may read."""

    def __init__(self, root: Sysroot) -> None:
        self._root = root
        self.denied: list[str] = []

    def text(self, path: str) -> str:
        text = self._root.text(path) or ""
        self.denied += filter(self._root.denied, [path])
        return re.sub(r"<!--[\s\S]*?-->|(?m:^[ \t]*#.*)", "", text)

    def setting(self, path: str, name: str) -> str:
        values = re.findall(rf"^[ \t]*{name}[ \t]*=[ \t]*[\"']?([\w-]*)", self.text(path), re.MULTILINE)
        return values[-1] if values else ""

    def inside(self, folder: str, ending: str = "") -> list[str]:
        names = self._root.names(folder) or []
        self.denied += filter(self._root.denied, [folder])
        return [f"{folder}/{name}" for name in names if name.endswith(ending)]


def _in_use(root: Sysroot, unit: str) -> bool:
    """It runs, or will after the next boot."""
    if root.link_name(f"/run/systemd/units/invocation:{unit}"):
        return True
    wanted = f"/etc/systemd/system/multi-user.target.wants/{unit}"
    return root.exists(wanted) and root.link_name(f"/etc/systemd/system/{unit}") != "null"


def _ufw(root: Sysroot, files: _Files) -> tuple[str | None, list[_Span]]:
    # Its files stay as they are when the unit is disabled or the package removed.
    packaged = root.exists("/var/lib/dpkg/info/ufw.list") and root.exists("/run/systemd/system")
    if packaged and not _in_use(root, "ufw.service"):
        return None, []
    if files.setting("/etc/ufw/ufw.conf", "ENABLED").lower() != "yes":
        return None, []
    policy = files.setting("/etc/default/ufw", "DEFAULT_INPUT_POLICY").upper()
    if policy not in ("DROP", "REJECT"):
        return None, []
    rules = (line for path in _UFW_RULES for line in files.text(path).splitlines())
    return f"/etc/default/ufw has DEFAULT_INPUT_POLICY={policy}", [span for rule in rules for span in _accepts(rule)]


def _accepts(rule: str) -> Iterator[_Span]:
    """The ports on which a line of iptables-restore admits new TCP connections from another machine."""
    words = rule.split()
    options = dict(zip(words, words[1:]))
    chain, states = options.get("-A") or options.get("-I") or "", options.get("--ctstate") or options.get("--state")
    if not chain.lower().endswith("input") or options.get("-j") != "ACCEPT" or (states and "NEW" not in states):
        return
    if options.get("-p", "all") in ("tcp", "all") and not LOCAL_ONLY.fullmatch(options.get("-i", "")):
        ports = options.get("--dport") or options.get("--dports")
        yield from _spans(ports) if ports else [_EVERY_PORT]


def _firewalld(root: Sysroot, files: _Files) -> tuple[str | None, list[_Span]]:
    if not _in_use(root, "firewalld.service"):
        return None, []
    default = files.setting(f"{_FIREWALLD}/firewalld.conf", "DefaultZone") or "public"
    zones = {default, *(files.setting(path, "zone") for path in files.inside(_CONNECTIONS))} - {""}
    own = [path for kind in ("zones", "services", "policies") for path in files.inside(f"{_FIREWALLD}/{kind}", ".xml")]
    stock = [f"/usr/lib/firewalld/zones/{zone}.xml" for zone in zones if f"{_FIREWALLD}/zones/{zone}.xml" not in own]
    admitted = []
    for path in (*own, *stock, f"{_FIREWALLD}/direct.xml"):
        text = files.text(path).replace("'", '"')
        # Docker makes a zone for its bridges. Rich and direct rules get the benefit of the doubt.
        if "docker" not in path and re.search(r'target="ACCEPT"|<rule\b|<protocol value="tcp"', text):
            admitted.append(_EVERY_PORT)
        for tag in re.findall(r'<port\b[^>]*protocol="tcp"[^>]*', text):
            admitted += _spans(first_match(r'\bport="([^"]*)', tag) or "")
    return f"its default zone is {default}", admitted


def _spans(ports: str) -> list[_Span]:
    found = re.findall(r"([0-9]{1,5})(?:[:-]([0-9]{1,5}))?", ports)
    return [(int(first), int(last or first)) for first, last in found]


def _covers(spans: list[_Span], first: int, last: int) -> bool:
    for low, high in sorted(spans):
        if low <= first <= high:
            first = high + 1
    return first > last
