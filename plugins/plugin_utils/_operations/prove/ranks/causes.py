"""Why a node's ranks failed, by the rules of gpufabric explain."""

from __future__ import annotations

from collections.abc import Iterable, Sequence

from .....module_utils._base.finding import LONGEST_TEXT, Finding
from ...._explain.logs import explain_texts
from ...._explain.rules import rules
from .records import Cause, RankAnswer, Result

LONGEST_OUTPUT = 10_000
AGAIN = "Then run prove.yml again."


def cause_of(failed: Sequence[tuple[str, RankAnswer]]) -> Cause | None:
    """None if it is unknown, or the ranks are only victims: their first error is in the finding anyway."""
    texts = {name: rank.get("output", rank.get("error", ""))[:LONGEST_OUTPUT] for name, rank in failed}
    for finding in explain_texts(texts)["findings"] if texts else ():
        if finding["severity"] == "error" and rules()[finding["id"]].role not in ("unknown", "absent"):
            name, _number, line = finding["evidence"].splitlines()[0].split(":", 2)
            text = f"{rules()[finding['id']].summary} [{finding['id']}], since {name} printed:{line}"
            return Cause(text=text, remedy=finding["remedy"])
    return None


def explained(finding: Finding, host: str, results: Iterable[Result]) -> Finding:
    """With the cause that the host's own ranks gave, or else a partner's."""
    told = [
        (name, reading["cause"])
        for result in results
        for name, reading in result["readings"].items()
        if "cause" in reading
    ]
    if not told:
        return finding
    name, cause = min(told, key=lambda item: item[0] != host)
    line = f"likely cause{'' if name == host else f', as {name} saw it'}: {cause['text']}"
    first = "Keep jobs off the node. " if finding.severity == "error" else ""
    return finding._replace(
        evidence=f"{finding.evidence[: LONGEST_TEXT - len(line) - 1]}\n{line}",
        remedy=f"{first}{cause['remedy']} {AGAIN}",
    )
