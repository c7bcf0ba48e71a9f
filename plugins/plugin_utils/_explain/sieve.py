"""Find the few lines of a large log that hold one of many texts.

One search of the whole log for each text would take many times grep's time. But a log repeats itself: without their
digits, its lines have few shapes. So the texts are looked for in each new shape, and a block in which none
has any is skipped whole.
"""

from __future__ import annotations

import re
from collections import defaultdict
from collections.abc import Iterable, Iterator

LONGEST_LINE = 4000
_PREFIXES, _BEFORE, _AFTER = 300, 300, 1500  # what is kept of a longer line: its start, and what is around the text
_DIGITS = b"0123456789abcdef"
MOST_SHAPES = 1 << 20  # in bytes
_CONTROLS = bytes([*range(1, 7), *range(14, 27), *range(28, 32)])
# Colours and cursor moves, window titles, and the choice of a character set.
_ESCAPE = re.compile(rb"\x1b(?:\[[0-?]{0,40}[ -/]{0,2}[@-~]|\][^\x07\x1b\n]{0,200}(?:\x07|\x1b\\)|[()][0-~])")


def is_text(block: bytes) -> bool:
    """Compressed data has one such control character in ten bytes."""
    return (len(block) - len(block.translate(None, _CONTROLS))) * 50 <= len(block) - block.count(0)


class Sieve:
    def __init__(self, texts: Iterable[str]) -> None:
        self._shapes = {text: text.encode().translate(None, _DIGITS) for text in texts}
        self._dull: set[bytes] = set()  # shapes that have none of the texts
        self._room = MOST_SHAPES

    def lines(self, blocks: Iterable[bytes]) -> Iterator[tuple[int, str, tuple[str, ...]]]:
        """Each line that may hold some of the texts: its number as grep counts, itself, and those texts."""
        first = 1
        for block in _whole_lines(blocks):
            shapes = block.translate(None, _DIGITS).split(b"\n")
            if not self._dull.issuperset(shapes) and (wanted := self._wanted(set(shapes) - self._dull)):
                for number, (shape, line) in enumerate(zip(shapes, block.split(b"\n"), strict=True), first):
                    if texts := wanted.get(shape):
                        for part in _parts(line, texts):
                            yield number, part.decode("utf-8", "replace"), texts
            first += len(shapes) - 1

    def _wanted(self, shapes: set[bytes]) -> dict[bytes, tuple[str, ...]]:
        together = b"\n".join(shapes)
        wanted: dict[bytes, tuple[str, ...]] = defaultdict(tuple)
        for text, own in self._shapes.items():
            for shape in shapes if own in together else ():
                if own in shape:
                    wanted[shape] += (text,)
        self._room -= len(together)
        if self._room < 0:
            self._dull, self._room = set(), MOST_SHAPES
        self._dull |= shapes - wanted.keys()
        return wanted


def _whole_lines(blocks: Iterable[bytes]) -> Iterator[bytes]:
    rest = b""
    for block in blocks:
        # A node that crashed leaves zeros in a file on NFS. Without them, PowerShell's UTF-16 is ASCII too.
        block = rest + block.replace(b"\0", b"")  # noqa: PLW2901
        end = block.rfind(b"\n") + 1
        if len(block) - end <= LONGEST_LINE:
            block, rest = block[:end], block[end:]  # noqa: PLW2901
        else:  # the line may never end; its two pieces overlap, so that one of them has the text whole
            rest = block[-_AFTER:]
        yield _plain(block)
    yield _plain(rest)


def _plain(block: bytes) -> bytes:
    return _ESCAPE.sub(b"", block) if b"\x1b" in block else block


def _parts(line: bytes, texts: tuple[str, ...]) -> Iterator[bytes]:
    """A progress bar writes many lines as one."""
    for part in line.split(b"\r"):
        if len(part) <= LONGEST_LINE:
            yield part
            continue
        for at in sorted({part.find(text.encode()) for text in texts} - {-1}):
            start = at - _BEFORE
            yield part[: at + _AFTER] if start <= _PREFIXES else part[:_PREFIXES] + b" ... " + part[start : at + _AFTER]
