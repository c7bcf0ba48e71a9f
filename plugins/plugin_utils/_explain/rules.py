"""The rules of rules.yml, which says what their keys mean."""

from __future__ import annotations

import re
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cache, cached_property
from pathlib import Path
from typing import Literal

import yaml

from ...module_utils._base.finding import Severity
from ...module_utils._gpu.xid import Action, parse_xid

Role = Literal["hardware", "cause", "unknown", "ending", "either", "absent", "victim", "symptom", "warning", "note"]


@dataclass(frozen=True, eq=False)
class Rule:
    id: str
    role: Role
    summary: str
    remedy: str
    source: str
    example: str = ""
    real: Sequence[str] = ()
    text: Sequence[str] = ()
    pattern: str = ""
    xid: Sequence[Action] = ()
    fatal_with: Sequence[str] = ()
    cleared_by: str = ""
    confirmed_by: Sequence[str] = ()
    peer: bool = False
    lag: int = 0

    @property
    def severity(self) -> Severity:
        """The usual one."""
        return "warning" if self.role == "warning" else "info" if self.role in ("note", "victim") else "error"

    @cached_property
    def _compiled(self) -> re.Pattern[str]:
        return re.compile(self.pattern)

    def matches(self, message: str) -> bool:
        if not any(text in message for text in self.text):
            return False
        if self.xid:
            return (event := parse_xid(message)) is not None and event.action in self.xid
        return self._compiled.search(message) is not None


@cache
def rules() -> dict[str, Rule]:
    """In the order in which they are tried."""
    written = yaml.safe_load(Path(__file__).with_name("rules.yml").read_bytes())
    return {name: Rule(name, **fields) for name, fields in written.items()}
