"""Turn the paths that a user names into streams of bytes."""

from __future__ import annotations

import contextlib
import gzip
import io
import os
import sys
from collections.abc import Callable, Iterator
from typing import NamedTuple, cast

STANDARD_INPUT = "-"
BLOCK = 1 << 16  # fits a processor's cache, with the copies that are made of it
_GZIP = b"\x1f\x8b"


class Input(NamedTuple):
    path: str
    named: bool  # by the user, and not found in a folder

    @property
    def name(self) -> str:
        return "(standard input)" if self.path == STANDARD_INPUT else self.path


def inputs_of(path: str, on_error: Callable[[OSError], object]) -> Iterator[Input]:
    """In a folder only plain files count: a pipe would never end."""
    if path == STANDARD_INPUT or not os.path.isdir(path):
        yield Input(path, named=True)
        return
    for folder, folders, names in os.walk(path, onerror=on_error):
        folders[:] = sorted(name for name in folders if not name.startswith("."))
        paths = (os.path.join(folder, name) for name in sorted(names))
        yield from (Input(file, named=False) for file in paths if os.path.isfile(file))


def blocks_of(source: Input) -> Iterator[bytes]:
    """What a damaged gzip file holds is yielded before its error is raised."""
    with contextlib.ExitStack() as stack:
        stream: io.BufferedIOBase
        if source.path == STANDARD_INPUT:
            stream = cast(io.BufferedIOBase, sys.stdin.buffer)
        else:
            stream = stack.enter_context(open(source.path, "rb"))
        if cast(io.BufferedReader, stream).peek(len(_GZIP)).startswith(_GZIP):
            stream = stack.enter_context(gzip.GzipFile(fileobj=stream))
        pieces: list[bytes] = []
        try:
            while piece := stream.read1(BLOCK):
                pieces.append(piece)
                if sum(map(len, pieces)) >= BLOCK // 2 or len(pieces) > 100:
                    yield b"".join(pieces)
                    pieces.clear()
        except Exception:
            yield b"".join(pieces)
            raise
        yield b"".join(pieces)
