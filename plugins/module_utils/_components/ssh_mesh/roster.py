"""The mesh's members, as every node keeps them. Each entry has a serial, and the higher one wins."""

from __future__ import annotations

import ipaddress
import re
from pathlib import Path
from typing import Dict, Literal, Mapping, TypedDict, Union

from ..._base.files import json_digest, read_json


class _Team(TypedDict, total=False):
    user_keys: dict[str, str]  # of the users besides the first, by name


class Member(_Team):
    address: str
    port: int
    host_key: str
    user_key: str
    slots: int
    serial: int


class Removed(TypedDict):
    """In a former member's place, so that no older roster brings it back."""

    removed: Literal[True]
    serial: int


Entry = Union[Member, Removed]
Roster = Dict[str, Entry]

FORMAT = 1
NAME = re.compile(r"[A-Za-z0-9_][A-Za-z0-9_.:-]{0,252}")
USER = re.compile(r"\w[\w.@-]{0,63}", re.ASCII)
MOST_USERS = 100
_KEY = re.compile(r"ssh-ed25519 [A-Za-z0-9+/]{68}")


def digest(roster: Mapping[str, object]) -> str:
    return json_digest(roster)


def held_roster(file: Path) -> dict[str, object]:
    """As it is stored, valid or not."""
    return (read_json(file) or {}).get("members") or {}


def active(roster: Roster) -> dict[str, Member]:
    return {name: entry for name, entry in roster.items() if "removed" not in entry}


def is_valid(name: str, entry: object) -> bool:
    """Entries come from nodes and end up in other nodes' SSH files, so each field must have exactly its form."""
    if not isinstance(entry, dict) or not NAME.fullmatch(name) or not _within(entry.get("serial"), 1 << 40):
        return False
    if entry == {"removed": True, "serial": entry["serial"]}:
        return True
    return (
        set(entry) - {"user_keys"} == {"address", "port", "host_key", "user_key", "slots", "serial"}
        and _are_user_keys(entry.get("user_keys", {}))
        and _is_address(entry["address"])
        and _within(entry["port"], 65535)
        and _within(entry["slots"], 1 << 20, least=0)
        and all(isinstance(entry[key], str) and _KEY.fullmatch(entry[key]) for key in ("host_key", "user_key"))
    )


def _are_user_keys(keys: object) -> bool:
    return (
        isinstance(keys, dict)
        and len(keys) <= MOST_USERS
        and all(USER.fullmatch(user) and isinstance(key, str) and _KEY.fullmatch(key) for user, key in keys.items())
    )


def _within(value: object, most: int, least: int = 1) -> bool:
    return isinstance(value, int) and not isinstance(value, bool) and least <= value <= most


def _is_address(value: object) -> bool:
    try:
        return isinstance(value, str) and "%" not in value and str(ipaddress.ip_address(value)) == value
    except ValueError:
        return False
