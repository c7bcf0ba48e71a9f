"""Compare versions as PEP 440 does. Nodes do not have the packaging library."""

from __future__ import annotations

import math
import re
from functools import lru_cache
from typing import NamedTuple

from .formats import VERSION

_CLAUSE = r"\s*(===|[=!~<>]=|[<>])\s*(\S+)\s*"
_FINAL, _NO_POST = (3, 0), -1


class _Version(NamedTuple):
    epoch: int
    numbers: tuple[int, ...]
    pre: tuple[int, int]  # alpha, beta, candidate or final, and its number
    post: int
    dev: float  # infinite if there is none
    local: str

    @property
    def order(self) -> tuple[int, tuple[int, ...], tuple[int, int], int, float]:
        """1.0.dev0 comes before 1.0a0. The local part does not count."""
        only_dev = self.pre == _FINAL and self.post == _NO_POST and self.dev != math.inf
        return self.epoch, _trimmed(self.numbers), (-1, 0) if only_dev else self.pre, self.post, self.dev


def is_version(text: str) -> bool:
    return _parse(text) is not None


def numbers(version: str) -> tuple[int, ...]:
    """(2, 9, 0) of 2.9.0a0+git1. Text without any counts as version 0."""
    found = re.search(r"[0-9]{1,99}(\.[0-9]{1,99})*", version.rpartition("!")[2])
    return tuple(map(int, found[0].split("."))) if found else (0,)


def is_older(version: str, other: str) -> bool:
    """By the numbers alone, since an image's 2.9.0a0 is meant as 2.9.0."""
    return _trimmed(numbers(version)) < _trimmed(numbers(other))


@lru_cache(maxsize=1024)
def satisfies(version: str, specifier: str) -> bool:
    """Pre-releases count. A clause that cannot be read is passed over; text that is no version fails any other."""
    clauses = filter(None, (re.fullmatch(_CLAUSE, clause) for clause in specifier.split(",")))
    return all(_holds(version, clause[1], clause[2]) for clause in clauses)


def _holds(version: str, relation: str, text: str) -> bool:
    if relation == "===":
        return version.lower() == text.lower()
    found, bound = _parse(version), _parse(text[:-2] if text.endswith(".*") else text)
    if found is None or bound is None:
        return bound is None
    if relation in ("==", "!="):
        same = found.order == bound.order and bound.local in ("", found.local)
        return (_starts_with(found, bound, len(bound.numbers)) if text.endswith(".*") else same) == (relation == "==")
    if relation == "~=":
        return found.order >= bound.order and _starts_with(found, bound, len(bound.numbers) - 1)
    if relation == "<":  # <1.0 excludes 1.0rc1
        is_final = bound.pre == _FINAL and bound.dev == math.inf
        return found.order < (bound._replace(dev=0) if is_final else bound).order
    if relation == ">":  # >1.0 excludes 1.0.post1
        return found.order > bound.order and found._replace(post=_NO_POST, dev=math.inf).order != bound.order
    return found.order >= bound.order if relation == ">=" else found.order <= bound.order


def _starts_with(found: _Version, bound: _Version, length: int) -> bool:
    return found.epoch == bound.epoch and (*found.numbers, *[0] * length)[:length] == bound.numbers[:length]


def _trimmed(parts: tuple[int, ...]) -> tuple[int, ...]:
    return parts[: max((index + 1 for index, part in enumerate(parts) if part), default=0)]


def _parse(text: str) -> _Version | None:
    found = re.fullmatch(VERSION, text.strip())
    if not found:
        return None
    epoch, digits, phase, pre, short_post, post, dev, local = found.groups()
    post = short_post or post
    local_parts = re.split(r"[-_.]", (local or "").lower())
    return _Version(
        epoch=int(epoch or 0),
        numbers=tuple(map(int, digits.split("."))),
        pre=({"a": 0, "b": 1}.get(phase[0].lower(), 2), int(pre or 0)) if phase else _FINAL,
        post=_NO_POST if post is None else int(post or 0),
        dev=math.inf if dev is None else int(dev or 0),
        local=".".join(part.lstrip("0") or "0" if part.isdigit() else part for part in local_parts),
    )
