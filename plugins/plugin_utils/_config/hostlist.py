"""Host lists in the notation of Slurm and pdsh, such as gpu[01-07],login1."""

from __future__ import annotations

import itertools
import math
import re
from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator
from functools import lru_cache
from typing import NamedTuple

MAX_BRACKETS = 8

_BRACKETS = re.compile(r"\[([^\[\]]*)\]")
_NUMBERS = re.compile(r"([0-9]{1,18})(?:-([0-9]{1,18}))?")
_ANSIBLE_RANGE = re.compile(r"([0-9]{1,18}|[a-zA-Z]):([0-9]{1,18}|[a-zA-Z])(?::([1-9][0-9]{0,8}))?")
_DIGITS = re.compile(r"(?<![0-9])[0-9]{1,18}(?![0-9])")


class _Span(NamedTuple):
    values: range
    format: str


def split(hostlist: str) -> list[str]:
    """The patterns of a list: commas outside brackets separate them."""
    return re.findall(r"(?:\[[^\[\]]*\]|[^,])+", hostlist)


def count(pattern: str) -> int:
    """How many names a pattern stands for, without making them. Raises ValueError for a malformed one."""
    return math.prod(sum(len(span.values) for span in spans) for spans in _parse(pattern)[1])


def expand(pattern: str) -> Iterator[str]:
    """The names of a pattern, in order. Check its count first."""
    texts, brackets = _parse(pattern)
    choices = [[format(value, span.format) for span in spans for value in span.values] for spans in brackets]
    for chosen in itertools.product(*choices):
        yield "".join(text + choice for text, choice in zip(texts, (*chosen, ""), strict=True))


def compress(names: Iterable[str]) -> str:
    """A short, sorted list that expands to exactly these names."""
    return _compress(frozenset(names))


@lru_cache(maxsize=8)  # a report names the same large groups again and again
def _compress(names: frozenset[str]) -> str:
    cuts = {name: _cuts(name) for name in names}
    shared = Counter(frame for options in cuts.values() for frame in options)
    families: dict[tuple[str, str], list[str]] = defaultdict(list)
    for options in filter(None, cuts.values()):
        # In gpu01-ib0 the range belongs on the number that varies; on a tie, on the last.
        frame = max(reversed(options), key=shared.__getitem__)
        families[frame].append(options[frame])
    patterns = [name for name, options in cuts.items() if not options]
    patterns += [prefix + _bracket(numbers) + suffix for (prefix, suffix), numbers in families.items()]
    return ",".join(sorted(patterns))


def _parse(pattern: str) -> tuple[list[str], list[list[_Span]]]:
    parts = _BRACKETS.split(pattern)
    texts, brackets = parts[::2], parts[1::2]
    if any("[" in text or "]" in text for text in texts):
        raise ValueError("its brackets do not pair up")
    if len(brackets) > MAX_BRACKETS:
        raise ValueError(f"it has more than {MAX_BRACKETS} pairs of brackets")
    return texts, [[_span(item.strip()) for item in bracket.split(",")] for bracket in brackets]


def _span(item: str) -> _Span:
    if match := _NUMBERS.fullmatch(item):
        low, high, step = match[1], match[2] or match[1], 1
    elif (match := _ANSIBLE_RANGE.fullmatch(item)) and _same_kind(match[1], match[2]):
        low, high, step = match[1], match[2], int(match[3] or 1)
    else:
        raise ValueError("a range is written like [01-04,07]")
    if low.isdigit():
        span = _Span(range(int(low), int(high) + 1, step), f"0{len(low)}d")
    else:
        span = _Span(range(ord(low), ord(high) + 1, step), "c")
    if not span.values:
        raise ValueError(f"the range {item} runs backwards")
    return span


def _same_kind(low: str, high: str) -> bool:
    return (low.isdigit(), low.islower()) == (high.isdigit(), high.islower())


def _cuts(name: str) -> dict[tuple[str, str], str]:
    """Each number in a name, by the text before and after it. IPv6 addresses stay whole."""
    if ":" in name:
        return {}
    return {(name[: match.start()], name[match.end() :]): match[0] for match in _DIGITS.finditer(name)}


def _bracket(numbers: list[str]) -> str:
    if len(numbers) == 1:
        return numbers[0]
    runs: list[list[str]] = []
    for number in sorted(numbers, key=lambda digits: (len(digits), digits)):
        if runs and number == str(int(runs[-1][1]) + 1).zfill(len(runs[-1][0])):
            runs[-1][1] = number
        else:
            runs.append([number, number])
    return "[" + ",".join(low if low == high else f"{low}-{high}" for low, high in runs) + "]"
