"""Ansible ignores a variable that nobody reads, so a mistyped setting would silently do nothing."""

from __future__ import annotations

from collections.abc import Iterable, Iterator, Mapping
from difflib import get_close_matches

from .settings import ROLES, WAIVER, SettingError, specification

# What AWX passes on from an earlier job of a workflow, and the settings of playbooks/awx.yml.
_OTHER_NAMES = ("gpufabric_report",)
_OTHER_STARTS = (
    *("gpufabric_slice_", "gpufabric_awx_", WAIVER, "_"),
    # Every host has these, and comparing a name with all settings is slow.
    *("ansible_", "inventory_", "playbook_dir", "group_names", "play_hosts", "role_"),
)
_ALMOST_THE_SAME = 0.88


def refuse_typos(extra: Iterable[str]) -> None:
    """Of the names given with -e, which are surely meant for this run."""
    for message in _typos(extra, extra=True):
        raise SettingError(message)


def near_misses(variables: Mapping[str, object]) -> list[str]:
    """An inventory or a play may use any name for itself, so these only warn. A task's result is no setting."""
    names = (name for name, value in variables.items() if not (isinstance(value, dict) and "changed" in value))
    return [f"gpufabric ignores a variable, since {message}" for message in _typos(names, extra=False)]


def _typos(names: Iterable[str], extra: bool) -> Iterator[str]:
    known, roles = specification(), tuple(f"{role.name}_" for role in ROLES.iterdir())
    for name in names:
        if name in known or name in _OTHER_NAMES or name.startswith(_OTHER_STARTS):
            continue
        lowered = name.lower()
        surely_ours = lowered.startswith("gpufabric_") or (extra and lowered.startswith(roles))
        close = get_close_matches(lowered, known, 1, 0.5 if surely_ours else _ALMOST_THE_SAME) if "_" in name else []
        if surely_ours or close:
            yield f"there is no setting {name}" + (f": did you mean {close[0]}?" if close else "")
