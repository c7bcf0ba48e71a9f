"""The report as JUnit XML: one test for the run, one for each node, and one for each of a node's proofs."""

from __future__ import annotations

from collections.abc import Iterator
from xml.etree.ElementTree import Element, SubElement, indent, tostring

from ..._model.proof import key_of
from ..._model.report import HostEntry, Report
from ..proof_lines import figures
from .reading import caveats, visible

OUTCOMES = {
    "ready": None,
    "degraded": None,
    "deferred": "skipped",
    "reboot_required": "skipped",
    "failed": "failure",
    "unreachable": "error",
}
TOTALS = {"tests": "testcase", "failures": "*/failure", "errors": "*/error", "skipped": "*/skipped"}


def render(report: Report) -> str:
    suite = Element("testsuite", name=visible(f"gpufabric {report['mode']}"), timestamp=visible(report["time"]))
    # The report does not say which statuses gpufabric_fail_on names, so the verdict is a test of its own.
    counts = ", ".join(f"{count} {status}" for status, count in report["counts"].items()) or "no nodes"
    verdict = "\n".join([counts, *caveats(report)])
    suite.append(_case("run", "the run is ok", None if report["ok"] else "failure", counts, verdict))
    for name, host in report["hosts"].items():
        message = ": ".join([host["status"], *(finding["summary"] for finding in host["findings"][:1])])
        outcome = OUTCOMES[host["status"]]
        suite.append(_case("nodes", name, outcome, message, "\n".join(_details(host))))
        for proven in host.get("proven", ()):
            details = filter(None, (proven["time"], proven["transport"], figures([proven["metrics"]])))
            outcome = None if proven["ok"] else "failure" if host["status"] == "failed" else "skipped"
            suite.append(_case("proofs", f"{name}: {key_of(proven)}", outcome, "not proven", "\n".join(details)))
    totals = {name: str(len(suite.findall(path))) for name, path in TOTALS.items()}
    suite.attrib.update(totals)
    root = Element("testsuites", totals)
    root.append(suite)
    indent(root)
    return f'<?xml version="1.0" encoding="UTF-8"?>\n{tostring(root, encoding="unicode")}\n'


def _case(kind: str, name: str, outcome: str | None, message: str, details: str) -> Element:
    case = Element("testcase", classname=f"gpufabric.{kind}", name=visible(name), time="0")
    body = SubElement(case, outcome, message=visible(message)) if outcome else SubElement(case, "system-out")
    body.text = visible(details)
    return case


def _details(host: HostEntry) -> Iterator[str]:
    yield f"status: {host['status']}"
    for finding in host["findings"]:
        yield f"{finding['severity'].upper()}: {finding['summary']} [{finding['id']}]"
        parts = {"evidence": finding["evidence"], "remedy": finding["remedy"]}
        yield from (f"  {label}: {text}" for label, text in parts.items() if text)
    for finding in host.get("waived") or ():
        yield f"waived: {finding['summary']} [{finding['id']}]: {finding['reason']}"
    yield from (f"not tested: {text}" for text in host["not_tested"])
