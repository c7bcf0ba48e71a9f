"""Cut a hostfile into lines of words and key=value pairs, without its comments."""

from __future__ import annotations

import re
from collections.abc import Iterator
from dataclasses import dataclass, field

from .errors import HostfileError, at_line, quoted

MAX_LINE = 2**20  # the scanner takes some hundred bytes of memory for each character of a word

_COMMENT = r"\#|//|/\*"
_TOKEN = re.compile(
    rf"""
      \s+ | (?:\#|//|(?<!\S);).*
    | /\*.*?(?:\*/|(?P<unclosed>$))
    | (?P<key>[\w.-]+) \s*=
      (?:\s+(?!\s|[\w.-]+\s*=|{_COMMENT}))?  # in "a= b=1", a is empty
      (?P<value>(?:"(?:\\.|[^"\\])*"|'[^']*'|[^\s"'\#])*) (?P<open_quote>["'])?
    | (?P<word>(?:\[[^\[\]]*\]|\s*,\s*|(?!{_COMMENT})\S)+)
    """,
    re.VERBOSE,
)
_QUOTED = re.compile(r""""((?:\\.|[^"\\])*)"|'([^']*)'""")
_INCLUDE = re.compile(r"#include\s+\S+\s*$")


@dataclass
class Line:
    number: int
    words: list[str] = field(default_factory=list)
    pairs: list[tuple[str, str]] = field(default_factory=list)


def lines(text: str) -> Iterator[Line]:
    """The lines that say something."""
    comment_start = None
    for number, whole in enumerate(text.split("\n"), start=1):
        if comment_start and "*/" not in whole:
            continue
        rest = whole.partition("*/")[2] if comment_start else whole
        line = Line(number)
        with at_line(number):
            comment_start = number if _scan(rest, line) else None
        if line.words:
            yield line
    if comment_start:
        raise HostfileError("this /* comment is never closed with */", comment_start)


def _scan(text: str, line: Line) -> bool:
    """Fill the line. True if it ends inside a /* comment."""
    if len(text) > MAX_LINE:
        raise ValueError(f"it is longer than the limit of {MAX_LINE:,} characters; write one host or range a line")
    if "\0" in text:
        raise ValueError("it holds zero bytes; save the file as plain text")
    if _INCLUDE.match(text):
        raise ValueError("#include is not followed; list the hosts here, or give each file its own -i")
    for token in _TOKEN.finditer(text):
        if token["unclosed"] is not None:
            return True
        if token["word"]:
            line.words.append(token["word"])
        elif token["open_quote"]:
            raise ValueError(f"the quote in the value of {quoted(token['key'])} is never closed")
        elif token["key"]:
            if not line.words:
                raise ValueError(f"a line starts with a host, not with {quoted(token['key'] + '=')}")
            line.pairs.append((token["key"], _QUOTED.sub(_unquote, token["value"])))
    return False


def _unquote(match: re.Match[str]) -> str:
    return match[2] if match[1] is None else re.sub(r'\\(["\\])', r"\1", match[1])
