"""gpufabric explain: the call, and its text. All judging is the collection's."""

from __future__ import annotations

import os
from collections.abc import Iterable, Iterator

from ._errors import Error
from ._report import Report, checked
from ._stack.plugins.module_utils._operations.catalogue import CATALOGUE
from ._stack.plugins.plugin_utils._explain.logs import NOT_READ, explain_logs
from ._stack.plugins.plugin_utils._explain.records import Explanation, LogFinding, Unreadable
from ._stack.plugins.plugin_utils._explain.rules import rules
from ._stack.plugins.plugin_utils._explain.verdict import CONSEQUENCE

Location = str | os.PathLike[str]


def explain(logs: Location | Iterable[Location], report: Report | Location | None = None) -> Explanation:
    """Find the likeliest root cause of a job's failure in its logs: files, folders, or "-" for standard input."""
    paths = [os.fspath(log) for log in ([logs] if isinstance(logs, str | os.PathLike) else logs)]
    hosts = {} if report is None else checked(report if isinstance(report, Report) else Report.load(report))["hosts"]
    try:
        return explain_logs(paths, hosts)
    except Unreadable as error:
        raise Error(str(error)) from None


def known_ids() -> list[str]:
    return [*CATALOGUE, *rules()]


def entries(names: Iterable[str]) -> Explanation:
    found = (CATALOGUE.get(name) or rules()[name] for name in names)
    return {
        "findings": [
            LogFinding(id=one.id, severity=one.severity, summary=one.summary, evidence="", remedy=one.remedy, hosts=[])
            for one in found
        ]
    }


def exit_code(explanation: Explanation) -> int:
    """A log that was not read to its end may hold the failure."""
    if any(finding["severity"] == "error" for finding in explanation["findings"]):
        return 1
    return 2 if any((one["id"], one["severity"]) == (NOT_READ, "warning") for one in explanation["findings"]) else 0


def describe_entries(explanation: Explanation) -> str:
    return "\n".join("".join(f"{line}\n" for line in _entry(finding)) for finding in explanation["findings"])


def _entry(finding: LogFinding) -> Iterator[str]:
    yield f"{finding['id']} ({finding['severity']}): {finding['summary']}"
    yield f"  What to do: {finding['remedy']}"
    if entry := CATALOGUE.get(finding["id"]):
        yield "  It can be waived." if entry.waivable else f"  It cannot be waived: {entry.why_no_waiver}."
        yield from [f"  It hides its consequences: {', '.join(entry.hides)}"] if entry.hides else []
    else:
        yield f"  Source: {rules()[finding['id']].source}"


def describe(explanation: Explanation) -> str:
    heading = {0: "No failure was found in the logs.", 2: "No failure was found in the part that could be read."}
    parts = [heading[code]] if (code := exit_code(explanation)) in heading else []
    for place, finding in enumerate(explanation["findings"]):
        summary, evidence = finding["summary"], finding["evidence"].splitlines()
        if summary.startswith(CONSEQUENCE):
            lines = [f"Consequence: {summary.removeprefix(CONSEQUENCE)} [{finding['id']}]", *evidence[:1]]
        else:
            labels = {"error": "Also possible" if place else "Likeliest cause", "warning": "Warning", "info": "Note"}
            lines = [f"{labels[finding['severity']]}: {summary} [{finding['id']}]", *evidence]
            lines.append(f"What to do: {finding['remedy']}")
        parts.append("\n  ".join(lines))
    return "\n\n".join(parts) + "\n"
