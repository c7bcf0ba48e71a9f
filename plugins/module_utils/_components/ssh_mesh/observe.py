"""What the planner needs to know of a node's place in the mesh."""

from __future__ import annotations

import pwd
from typing import Sequence, TypedDict

from ..._base.as_user import login_uid
from ..._base.isolate import IsolationError, isolated
from ..._facts.addresses import LOOKUP_SECONDS, own_addresses
from ..._facts.observer import Place
from .files import MeshFolder
from .healthy import left_out
from .keys import PublicKeys, read_keys
from .roster import digest, held_roster


class _Sent(TypedDict, total=False):
    """The controller moves this to its store of rosters, which gives back only the valid entries."""

    roster: dict[str, object] | None


class _Later(TypedDict, total=False):
    missing_users: list[str]
    unhealthy: list[str] | None


class Observed(_Sent, _Later):
    user: str | None
    address: str | None
    keys: PublicKeys | None
    roster_digest: str


def observe(
    place: Place, user: str | None, address: str | None, names: list[str], known: list[str], others: Sequence[str] = ()
) -> Observed:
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
        "missing_users": [name for name in others if not _exists(name)],
        "unhealthy": left_out(folder),
        "address": found,
        "keys": read_keys(folder),
        "roster_digest": held,
        "roster": None if held in known else roster,
    }


def _exists(user: str) -> bool:
    try:
        return bool(pwd.getpwnam(user))
    except KeyError:
        return False
