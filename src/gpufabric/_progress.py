"""Progress on standard error: a live line for each node on a terminal, plain lines elsewhere."""

from __future__ import annotations

import os
import textwrap
import time
from collections import defaultdict
from typing import TextIO

from ._events import Event
from ._stack.plugins.plugin_utils._config.hostlist import compress
from ._stack.plugins.plugin_utils._config.text import printable

REDRAW_SECONDS = 0.1


def progress_for(stream: TextIO) -> Lines:
    return Board(stream) if stream.isatty() and os.environ.get("TERM") != "dumb" else Lines(stream)


def _result(event: Event) -> str:
    """Not "ok": a node that is down gets through its steps too."""
    words = {"ok": "checked", "changed": "would change"} if event.dry_run else {"ok": "done"}
    return words.get(event.kind, event.kind)


class Lines:
    def __init__(self, stream: TextIO) -> None:
        self.stream = stream

    def show(self, event: Event) -> None:
        if event.kind in ("warning", "diff"):
            self._print([*([f"{event.host}:"] if event.host else []), *event.message.splitlines()])
        elif event.kind == "building":
            self._print([f"{event.host}: {event.task}: {event.message}"])
        elif event.kind not in ("started", "skipped"):
            result = textwrap.shorten(event.would, 200, placeholder=" ...") or _result(event)
            self._print([": ".join(filter(None, (event.host, event.task, result, event.message[:200])))])

    def clear(self) -> None:
        """Make room for other output."""

    def _print(self, lines: list[str]) -> None:
        print(*map(printable, lines), sep="\n", file=self.stream, flush=True)


class Board(Lines):
    def __init__(self, stream: TextIO) -> None:
        super().__init__(stream)
        self._steps: dict[str, str] = {}
        self._height, self._drawn = 0, 0.0

    def show(self, event: Event) -> None:
        # A build's first line, with its log, stays above the board. The later ones start with the elapsed time.
        under_way = event.kind == "building" and event.message[:1].isdigit()
        if event.message and not under_way:
            self.clear()
            super().show(event)
        if event.host and event.kind == "building":
            self._steps[event.host] = f"building {event.task}" + (f", {event.message}" if under_way else "")
        elif event.host and event.kind != "diff":
            state = {"started": "running", "skipped": "waiting"}.get(event.kind) or _result(event)
            self._steps[event.host] = state if event.kind == "skipped" else f"{state:<8} {event.task}"
        # A small fleet is drawn at every event; a large one would flood the terminal.
        if len(self._steps) <= 64 or event.kind == "building" or time.monotonic() - self._drawn > REDRAW_SECONDS:
            self._draw()

    def clear(self) -> None:
        if self._height:
            print(f"\x1b[{self._height}A\x1b[J", end="", file=self.stream, flush=True)
        self._height = 0

    def _draw(self) -> None:
        columns, rows = os.get_terminal_size(self.stream.fileno())
        columns, rows = columns or 80, max((rows or 24) - 2, 1)
        steps = list(self._steps.items())
        if len(steps) > rows:
            alike = defaultdict(list)
            for host, step in steps:
                alike[step].append(host)
            steps = [(compress(hosts)[: columns // 3], step) for step, hosts in alike.items()][:rows]
        self.clear()
        if steps:
            width = max(len(names) for names, step in steps)
            self._print([f"{names:<{width}}  {step}"[: columns - 1] for names, step in steps])
        self._height, self._drawn = len(steps), time.monotonic()
