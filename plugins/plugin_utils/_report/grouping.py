"""What keeps the summary short at any size of fleet."""

from __future__ import annotations

from collections.abc import Iterable

from .._config.hostlist import compress

MOST_GROUPS = 20
LONGEST_HOST_LIST = 120


def host_names(hosts: Iterable[str]) -> str:
    names = compress(hosts)
    return names if len(names) <= LONGEST_HOST_LIST else names[:LONGEST_HOST_LIST] + "..."


def section(title: str, lines: list[str]) -> list[str]:
    more = [f"{len(lines) - MOST_GROUPS} more"] if len(lines) > MOST_GROUPS else []
    return ["", f"{title}:", *(f"  {line}" for line in lines[:MOST_GROUPS] + more)] if lines else []
