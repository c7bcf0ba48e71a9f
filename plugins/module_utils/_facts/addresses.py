"""The addresses at which other nodes can reach this one."""

from __future__ import annotations

import contextlib
import ipaddress
import re
import socket
import struct
from pathlib import Path
from typing import Iterator

from .._base.files import read_text

LOOKUP_SECONDS = 15
_DISCARD_PORT = 9


def own_addresses(wanted: str | None, names: list[str]) -> Iterator[str]:
    """Connecting a datagram socket only asks the routing table; nothing is sent."""
    if wanted and "/" in wanted:
        network = ipaddress.ip_network(wanted, strict=False)
        yield from (own for own in _source_for(str(network[1])) if ipaddress.ip_address(own) in network)
        return
    for name in [wanted] if wanted else names:
        with contextlib.suppress(OSError):
            resolved = sorted(socket.getaddrinfo(name, None, type=socket.SOCK_STREAM))
            yield from (address for address in (str(entry[4][0]) for entry in resolved) if _is_own(address))
    if not wanted:
        routes = re.findall(r"^\S+\t(\w{8})\t(\w{8})\t", read_text(Path("/proc/net/route")) or "", re.MULTILINE)
        # The default route's gateway first, then the networks that the node is on.
        for network, gateway in sorted(routes):
            packed = struct.pack("=I", int(gateway, 16) or int(network, 16))
            yield from _source_for(str(ipaddress.ip_address(packed) + (not int(gateway, 16))))


def _socket(address: str) -> socket.socket:
    return socket.socket(socket.AF_INET6 if ":" in address else socket.AF_INET, socket.SOCK_DGRAM)


def _is_own(address: str) -> bool:
    parsed = ipaddress.ip_address(address.partition("%")[0])
    try:
        with _socket(address) as probe:
            probe.bind((address, 0))
    except OSError:
        return False
    return not (parsed.is_loopback or parsed.is_link_local or parsed.is_unspecified)


def _source_for(address: str) -> list[str]:
    try:
        with _socket(address) as probe:
            probe.connect((address, _DISCARD_PORT))
            source = str(probe.getsockname()[0])
    except OSError:
        return []
    return [] if ipaddress.ip_address(source).is_loopback else [source]
