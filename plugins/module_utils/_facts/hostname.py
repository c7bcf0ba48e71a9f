"""Whether the node's own name resolves to a loopback address. No name server is asked, since that can hang."""

from __future__ import annotations

import contextlib
import re
from ipaddress import IPv4Address, IPv6Address, ip_address

from .._base.sysroot import Sysroot, Unknown, first_match

HOSTS = "/etc/hosts"


def own_name_addresses(root: Sysroot, name: str, unknown: Unknown) -> list[IPv4Address | IPv6Address]:
    """What /etc/hosts makes getaddrinfo answer, in its order: loopback first."""
    sources = re.findall(r"\w+", first_match(r"^[ \t]*hosts:([^#\n]*)", root.text("/etc/nsswitch.conf")) or "files")
    first = next((source for source in sources if source in ("files", "resolve", "dns", "myhostname")), None)
    if first not in ("files", "resolve"):  # systemd-resolved reads the file too
        unknown["host_health.network.loopback_name"] = f"/etc/nsswitch.conf does not ask {HOSTS} first"
        return []
    found = []
    for line in (root.text(HOSTS) or "").lower().splitlines():
        words = line.partition("#")[0].split()
        if name.lower() in words[1:]:
            with contextlib.suppress(ValueError):
                found.append(ip_address(words[0]))
    if root.denied(HOSTS):
        unknown["host_health.network.loopback_name"] = root.why(HOSTS)
    every_line = first == "resolve" or first_match(r"(?i)^[ \t]*multi[ \t]+(on)\b", root.text("/etc/host.conf"))
    return sorted(found if every_line else found[:1], key=lambda address: not address.is_loopback)
