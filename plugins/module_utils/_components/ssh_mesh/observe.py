"""What the planner needs to know of a node's place in the mesh."""

from __future__ import annotations

import contextlib
import ipaddress
import pwd
import re
import socket
import struct
from pathlib import Path
from typing import Iterator, TypedDict

from ..._base.as_user import login_uid
from ..._base.files import read_json, read_text
from ..._base.isolate import IsolationError, isolated
from ..._facts.observer import Place
from .files import MeshFolder
from .keys import PublicKeys, read_keys
from .roster import digest

LOOKUP_SECONDS = 15
_DISCARD_PORT = 9


class _Sent(TypedDict, total=False):
    """The controller moves this to its store of rosters, which gives back only the valid entries."""

    roster: dict[str, object] | None


class Observed(_Sent):
    user: str | None
    address: str | None
    keys: PublicKeys | None
    roster_digest: str


def observe(place: Place, user: str | None, address: str | None, names: list[str], known: list[str]) -> Observed:
    """known has the digests of rosters that the controller has already, so a fleet does not send n rosters of n."""
    folder = MeshFolder(place.prefix)
    roster = (read_json(folder.roster) or {}).get("members") or {}
    held = digest(roster)
    try:
        found = isolated(lambda: next(own_addresses(address, names), None), timeout=LOOKUP_SECONDS)
    except IsolationError:
        found = None
    try:
        account = pwd.getpwnam(user) if user else pwd.getpwuid(login_uid())
    except KeyError:
        account = None
    return {
        "user": account.pw_name if account else None,
        "address": found,
        "keys": read_keys(folder),
        "roster_digest": held,
        "roster": None if held in known else roster,
    }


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
