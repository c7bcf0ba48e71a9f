"""Ansible ignores a variable that nobody reads, so a mistyped setting would silently do nothing."""

from __future__ import annotations

from collections.abc import Collection, Iterable
from difflib import get_close_matches

from .settings import ROLES, WAIVER, SettingError, specification

# What AWX passes on from an earlier job of a workflow, and the settings of playbooks/awx.yml.
_OTHER_NAMES = ("gpufabric_report",)
_OTHER_STARTS = ("gpufabric_slice_", "gpufabric_awx_", WAIVER, "ansible_", "_")
_ALMOST_THE_SAME = 0.88


def refuse_typos(names: Iterable[str], extra: Collection[str]) -> None:
    """extra names those given with -e. An inventory may use a role's name for variables of its own."""
    known, roles = specification(), tuple(f"{role.name}_" for role in ROLES.iterdir())
    for name in names:
        if name in known or name in _OTHER_NAMES or name.startswith(_OTHER_STARTS):
            continue
        lowered = name.lower()
        surely_ours = lowered.startswith("gpufabric_") or (name in extra and lowered.startswith(roles))
        close = get_close_matches(lowered, known, 1, 0.5 if surely_ours else _ALMOST_THE_SAME) if "_" in name else []
        if surely_ours or close:
            raise SettingError(f"there is no setting {name}" + (f": did you mean {close[0]}?" if close else ""))
