"""What the planner needs to know of a node's place in the mesh."""

from __future__ import annotations

import pwd
from typing import TypedDict

from ..._base.as_user import login_uid
from ..._base.isolate import IsolationError, isolated
from ..._facts.addresses import LOOKUP_SECONDS, own_addresses
from ..._facts.observer import Place
from .files import MeshFolder
from .keys import PublicKeys, read_keys
from .roster import digest, held_roster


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
    roster = held_roster(folder.roster)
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
