"""The summary's findings: the most urgent first, each once, with what was found on each node."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping

from ...module_utils._base.finding import FindingRecord, Severity
from .._model.urgency import urgency
from .grouping import MOST_GROUPS, host_names

MOST_EVIDENCE_LINES = 12
MOST_VALUES = 8
FEWEST_LINES_OF_A_VALUE = 3


def problem_lines(findings: Mapping[str, Iterable[FindingRecord]]) -> Iterator[str]:
    """findings is by node."""
    alike: dict[tuple[Severity, str, str], list[tuple[str, FindingRecord]]] = defaultdict(list)
    for name, own in findings.items():
        for finding in own:
            alike[finding["severity"], finding["id"], finding["summary"]].append((name, finding))
    ranked = sorted(alike, key=lambda key: urgency(*key[:2]))
    for severity, finding_id, summary in ranked[:MOST_GROUPS]:
        found = alike[severity, finding_id, summary]
        everyone = {name for name, finding in found}
        yield ""
        yield f"{severity.upper()} {host_names(everyone)}: {summary} [{finding_id}]"
        yield from _values("found", [(name, finding["evidence"]) for name, finding in found], everyone)
        yield from _values("remedy", [(name, finding["remedy"]) for name, finding in found], everyone)
    if len(ranked) > MOST_GROUPS:
        yield f"{len(ranked) - MOST_GROUPS} more findings are in report.json."


def _values(label: str, texts: Iterable[tuple[str, str]], everyone: set[str]) -> Iterator[str]:
    by_text: dict[str, set[str]] = defaultdict(set)
    for name, text in sorted(texts):
        if text:
            by_text[text].add(name)
    values = list(by_text.items())
    for text, names in values[:MOST_VALUES]:
        first, *others = text.splitlines()
        yield f"  {label}{'' if names == everyone else f' on {host_names(names)}'}: {first}"
        room = max(MOST_EVIDENCE_LINES // len(values), FEWEST_LINES_OF_A_VALUE) - 1
        yield from (f"    {line}" for line in others[:room])
        if len(others) > room:
            yield f"    ({len(others) - room} more in report.json)"
    if rest := values[MOST_VALUES:]:
        yield f"  {label} on {host_names(name for text, names in rest for name in names)}: other values, in report.json"
