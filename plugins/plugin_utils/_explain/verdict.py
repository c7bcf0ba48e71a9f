"""Put the suspects in order: the likeliest root cause first, and its victims last."""

from __future__ import annotations

from collections.abc import Iterable
from dataclasses import replace
from typing import get_args

from ...module_utils._base.finding import Severity
from ...module_utils._base.secrets import mask
from .._config.text import visible
from .line import Line
from .nodes import Nodes
from .records import LogFinding
from .rules import Role, rules
from .suspects import Suspect, Suspects, is_address
from .tally import Tally

CONSEQUENCE = "a consequence: "
LONGEST_LINE = 390
DAY = 86400  # more than any difference between the time zones of a kernel's log and a job's
_ORDER: tuple[Role, ...] = get_args(Role)
_CAUSES = ("hardware", "cause", "unknown", "ending", "either")


def judge(tally: Tally, nodes: Nodes) -> list[LogFinding]:
    source = Suspects(tally, nodes)
    suspects = list(source.of_rules())
    for suspect in suspects:
        suspect.role = _role(suspect, suspects)
    victims = _earliest_first(suspect for suspect in suspects if suspect.role == "victim")
    if not any(suspect.role in ("cause", "unknown", "ending") for suspect in suspects):
        suspects += filter(None, [source.absent(victims)])
    job_hosts = sorted({source.name_of(host) for host in tally.roster.hosts()})
    for suspect in suspects:
        _consult(nodes, suspect, job_hosts)
    causes = _ranked([suspect for suspect in suspects if suspect.role in (*_CAUSES, "absent")])
    symptoms = _earliest_first(suspect for suspect in suspects if suspect.role == "symptom")
    if not causes and (failures := _earliest_first([*victims, *symptoms])):
        # An error that a job can survive counts once the job has died of something.
        told = [one for one in suspects if one.rule.id == "error_line" and _precedes(one, failures[0])]
        causes = [_unknown((told or failures)[0])]
        suspects = [suspect for suspect in suspects if suspect not in told]
    findings = [_finding(cause, "error") for cause in causes]
    findings += [_finding(suspect, "warning") for suspect in suspects if suspect.role == "warning"]
    findings += [_finding(victim, "info", CONSEQUENCE) for victim in victims if victim.role == "victim"]
    return findings + [_finding(suspect, "info") for suspect in suspects if suspect.role == "note"]


def _role(suspect: Suspect, suspects: list[Suspect]) -> Role:
    """The rule's role, unless the other lines change it."""
    rule, own = suspect.rule, suspect.first
    others = [other for other in suspects if other is not suspect]
    if any(other.rule.id in rule.fatal_with for other in others):
        return "cause"
    failures = [other.first for other in others if other.first and other.rule.role in (*_CAUSES[1:], "victim")]
    if own and rule.role == "ending" and any(_long_after(own, failure, rule.lag) for failure in failures):
        return "victim"
    if own and rule.role == "hardware":
        gaps = [abs(gap) for failure in failures if (gap := own.seconds_after(failure)) is not None]
        if gaps and min(gaps) > DAY:
            suspect.detail += ", more than a day from the job's failure"
            return "warning"
    return rule.role


def _long_after(line: Line, failure: Line, lag: int) -> bool:
    """A launcher tells of a rank's death a little after its peers have noticed."""
    gap = line.seconds_after(failure)
    return gap > lag if lag and gap is not None else failure.precedes(line)


def _consult(nodes: Nodes, suspect: Suspect, job_hosts: list[str]) -> None:
    """A fault that the report shows on one of the nodes involved settles whose it is."""
    if suspect.rule.id == "ib_no_device":
        for host in suspect.hosts:
            if ports := nodes.live_ports(host):
                suspect.role = "warning"
                suspect.evidence.append(f"the report: {host} has the active ports {', '.join(ports)}")
                break
    own = suspect.hosts or (job_hosts if suspect.role == "cause" else [])
    # The peer first: many nodes complain of the one that is broken.
    asked = [*((peer, "") for peer in suspect.peers), *((host, suspect.nic) for host in own)]
    found = {one.host: one for host, nic in asked if (one := nodes.confirm(suspect.rule, host, nic))}
    if found:
        first = next(iter(found.values()))
        suspect.evidence += [f"the report: {one.evidence}" for one in list(found.values())[:3]]
        suspect.remedy = " ".join(filter(None, (suspect.remedy, first.remedy and f"On {first.host}: {first.remedy}")))
        suspect.confirmed = True
        if sorted(found) != suspect.hosts:
            suspect.ranks, suspect.gpu = [], ""
            suspect.nic = "" if first.host in suspect.peers else suspect.nic
        suspect.hosts, suspect.peers = sorted(found), []
        if suspect.role == "victim":
            suspect.role = "either"


def _earliest_first(suspects: Iterable[Suspect]) -> list[Suspect]:
    """Not a sort: lines of different files may have no order."""
    ordered: list[Suspect] = []
    for suspect in suspects:
        ordered.insert(next((at for at, one in enumerate(ordered) if _precedes(suspect, one)), len(ordered)), suspect)
    return ordered


def _precedes(one: Suspect, other: Suspect) -> bool:
    """The dumps have no line, and show where the ranks first parted."""
    return one.first.precedes(other.first) if one.first and other.first else other.first is not None


def _ranked(causes: list[Suspect]) -> list[Suspect]:
    def weight(suspect: Suspect) -> tuple[bool, bool, int]:
        role = suspect.role
        # A network error is the echo of a peer's death, unless it came first.
        if role == "either" and all(_precedes(suspect, other) for other in causes if other.role in _CAUSES[1:4]):
            role = "hardware"
        return suspect.role != "hardware", not suspect.confirmed, _ORDER.index(role)

    return sorted(_earliest_first(causes), key=weight)


def _unknown(first: Suspect) -> Suspect:
    rule = rules()["unknown_failure"]
    if first.role != "victim":
        return replace(first, rule=rule)
    # A victim's own host and rank would send the operator to the wrong node.
    hosts = [peer for peer in first.peers[:1] if not is_address(peer)]
    return Suspect(rule, rule.role, first.evidence, hosts=hosts, peers=first.peers, remedy=first.rule.remedy)


def _finding(suspect: Suspect, severity: Severity, start: str = "") -> LogFinding:
    rule, place = suspect.rule, suspect.place()
    summary = f"{start}{rule.summary}{f': {suspect.detail}' if suspect.detail else ''}{f' ({place})' if place else ''}"
    peers = [peer for peer in suspect.peers[:1] if rule.role == "either" and not is_address(peer)]
    return LogFinding(
        id=rule.id,
        severity=severity,
        summary=visible(summary),
        evidence="\n".join(map(as_text, suspect.evidence)),
        remedy=visible(" ".join(filter(None, (suspect.remedy, rule.remedy)))),
        hosts=[visible(host) for host in dict.fromkeys([*suspect.hosts, *peers])],
    )


def as_text(line: str) -> str:
    text = visible(mask(line))
    return text if len(text) <= LONGEST_LINE else f"{text[:LONGEST_LINE]}..."
