"""Explain a failed job from its logs. See docs/explain-a-failed-job.md."""

from __future__ import annotations

import itertools
import os
import zlib
from collections.abc import Iterable, Mapping

from .._model.report import HostEntry
from . import dumps
from .inputs import STANDARD_INPUT, Input, blocks_of, inputs_of
from .nodes import Nodes
from .records import Explanation, LogFinding, Unreadable
from .rules import rules
from .sieve import is_text
from .tally import Tally
from .verdict import as_text, judge

NOT_READ = "log_not_read"
MOST_LISTED = 10


class _NoLog(Unreadable):
    """Usual in a folder, which also holds checkpoints and empty files."""


def explain_logs(paths: Iterable[str], hosts: Mapping[str, HostEntry]) -> Explanation:
    """hosts are those of a report, if there is one. Raises Unreadable if a path is missing, or nothing can be read."""
    tally, read = Tally(), 0
    gaps: list[str] = []
    skipped: list[str] = []
    for path in dict.fromkeys(paths):
        if path != STANDARD_INPUT and not os.path.exists(path):
            raise Unreadable(as_text(f"there is no file or folder {path}"))
        for source in inputs_of(path, lambda error: gaps.append(f"{error.filename}: {error.strerror}")):
            try:
                _read(source, tally)
                read += 1
            except Unreadable as error:
                (skipped if isinstance(error, _NoLog) and not source.named else gaps).append(f"{source.name}: {error}")
            except (OSError, EOFError, zlib.error) as error:
                gaps.append(f"{source.name}: {getattr(error, 'strerror', None) or 'it is cut short or damaged'}")
    findings = judge(tally, Nodes(hosts))
    if not read and not findings:
        raise Unreadable(
            "\n".join(["no log could be read to its end, so nothing is known of the job", *_listed(gaps + skipped)])
        )
    if gaps or skipped:
        rule, evidence = rules()[NOT_READ], "\n".join(_listed(gaps + skipped))
        findings.append(
            LogFinding(
                id=rule.id,
                severity="warning" if gaps else "info",
                summary=rule.summary,
                evidence=evidence,
                remedy=rule.remedy,
                hosts=[],
            )
        )
    return Explanation(findings=findings)


def explain_texts(texts: Mapping[str, str]) -> Explanation:
    """Of output that is at hand, by a name for each."""
    tally = Tally()
    for name, text in texts.items():
        tally.read(name, [text.encode(errors="replace")])
    return Explanation(findings=judge(tally, Nodes({})))


def _read(source: Input, tally: Tally) -> None:
    blocks = blocks_of(source)
    start = next(blocks)
    whole = itertools.chain([start], blocks)
    if dumps.is_dump(start):
        tally.progress.add(source.name, dumps.rank_of(source.path), dumps.read_dump(whole))
    elif not is_text(start):
        raise _NoLog("it is not text; unpack anything but gzip first")
    else:
        tally.read(source.name, _not_blank(whole))


def _not_blank(blocks: Iterable[bytes]) -> Iterable[bytes]:
    blank = True
    for block in blocks:
        blank = blank and not block.strip(b"\0 \t\r\n\xef\xbb\xbf\xff\xfe")
        yield block
    if blank:
        raise _NoLog("it is empty")


def _listed(gaps: list[str]) -> list[str]:
    more = [f"and {len(gaps) - MOST_LISTED} more"] if len(gaps) > MOST_LISTED else []
    return [*map(as_text, gaps[:MOST_LISTED]), *more]
