"""The setting gpufabric_rollout."""

from __future__ import annotations

import re

from .settings import SettingError, words


def batch_sizes(setting: object) -> list[str]:
    """As Ansible's `serial` takes them; empty for no staging."""
    sizes = words(setting) if setting else []
    if sizes in ([], ["false"], ["no"], ["0"]):
        return []
    if sizes in (["true"], ["yes"]):
        return ["1", "25%"]
    if not all(re.fullmatch(r"[1-9]\d{0,5}|([1-9]\d?|100)%", size) for size in sizes):
        raise SettingError(f"gpufabric_rollout must be sizes such as 1,10,25%, not {setting!r}")
    return sizes if len(sizes) > 1 else ["1", *sizes]
