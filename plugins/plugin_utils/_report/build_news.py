"""The lines that tell of a build while it runs. Ansible has no event for a task in progress, so they pass as text."""

from __future__ import annotations

import re
from typing import NamedTuple

from .._config.text import printable

_LINE = re.compile(r"\[(\S+)\] (\w+-[0-9a-f]{20}): (.+)")


class BuildNews(NamedTuple):
    host: str
    artifact: str
    text: str

    def line(self) -> str:
        return printable(f"[{self.host}] {self.artifact}: {self.text}")


def read_build_news(line: str) -> BuildNews | None:
    return BuildNews(*found.groups()) if (found := _LINE.fullmatch(line)) else None
