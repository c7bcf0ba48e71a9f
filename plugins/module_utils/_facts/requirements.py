"""Which of a package's Requires-Dist lines apply on this node. Nodes do not have the packaging library."""

from __future__ import annotations

import operator
import os
import re
from typing import Iterable, Iterator

from .._base.versions import numbers, satisfies
from .python_probe import normalize

_REQUIREMENT = re.compile(r"\s*([A-Za-z0-9][\w.-]*)\s*(?:\[([^\]]*)\])?([^;]*)(?:;(.*))?")
_COMPARISON = re.compile(r"""\b(\w+)\s*(not in|in|[<>=!~]=|[<>])\s*['"]([^'"]*)['"]""")
_ORDER = {
    "==": operator.eq,
    "!=": operator.ne,
    "<": operator.lt,
    "<=": operator.le,
    ">": operator.gt,
    ">=": operator.ge,
}


def applicable(lines: Iterable[str], python_version: str) -> dict[str, str]:
    """Normalized name -> specifier, without what only an extra or another platform needs."""
    specifiers: dict[str, str] = {}
    for name, _extras, specifier in requirements(lines, python_version):
        specifiers[name] = ",".join(filter(None, (specifiers.get(name), specifier)))
    return specifiers


def requirements(lines: Iterable[str], python_version: str, extra: str = "") -> Iterator[tuple[str, list[str], str]]:
    """The normalized name, the extras and the specifier of each line that applies with that extra."""
    environment = {
        "extra": normalize(extra),
        "os_name": "posix",
        "sys_platform": "linux",
        "platform_system": "Linux",
        "platform_machine": os.uname().machine,
        "python_version": ".".join(python_version.split(".")[:2]),
        "python_full_version": python_version,
    }
    for found in filter(None, map(_REQUIREMENT.match, lines)):
        name, extras, specifier, marker = found.groups("")
        if _holds(marker, environment):
            yield normalize(name), re.findall(r"[\w.-]+", extras), re.sub(r"[\s()]|[@#].*", "", specifier)


def _holds(marker: str, environment: dict[str, str]) -> bool:
    """What is not understood counts as true: a requirement too many is safer than a missed pin."""

    def compare(found: re.Match[str]) -> str:
        variable, relation, value = found.groups()
        actual = environment.get(variable)
        if actual is None or relation == "~=":
            return "True"
        if relation.endswith("in"):
            return str((actual in value) == (relation == "in"))
        if variable.startswith("python"):
            return str(satisfies(".".join(map(str, numbers(actual))), relation + value))
        return str(_ORDER[relation](actual, normalize(value) if variable == "extra" else value))

    def flat(terms: str) -> bool:
        return any("False" not in alternative for alternative in re.split(r"\bor\b", terms))

    terms, groups = _COMPARISON.sub(compare, marker), 1
    while groups:
        terms, groups = re.subn(r"\(([^()]*)\)", lambda group: f" {flat(group.group(1))} ", terms)
    return flat(terms)
