"""The kernel's main IPv4 routing table."""

from __future__ import annotations

import re
import struct
from ipaddress import IPv4Network
from typing import NamedTuple

from .._base.sysroot import Sysroot

ROUTES = "/proc/net/route"
_HEX = r"\s+([0-9A-Fa-f]{8})"
_LINE = re.compile(rf"^([^\s*]\S*){_HEX}{_HEX}\s+\w+\s+\d+\s+\d+\s+(-?\d{{1,10}}){_HEX}", re.MULTILINE | re.ASCII)


class Route(NamedTuple):
    interface: str
    network: IPv4Network
    direct: bool  # without a gateway


def read_routes(root: Sysroot) -> list[Route] | None:
    """The lowest metric first."""
    text = root.text(ROUTES)
    if text is None:
        return None
    routes = []
    for name, address, gateway, _metric, mask in sorted(_LINE.findall(text), key=lambda row: int(row[3]) % 2**32):
        network = IPv4Network((struct.pack("=I", int(address, 16)), bin(int(mask, 16)).count("1")), strict=False)
        routes.append(Route(name, network, not int(gateway, 16)))
    return routes
