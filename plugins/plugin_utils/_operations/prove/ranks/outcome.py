"""What a finished test with real ranks says of each group, and of each node."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence

from .....module_utils._base.finding import Finding, Severity
from .....module_utils._operations.catalogue import CATALOGUE
from ...._config.hostlist import compress
from ...._model.proof import NodeResult, Verdict, label_of
from ...._model.report import DEFAULT_ENVIRONMENT, Proof
from ..addresses import SETTING
from ..blame import CLIENT
from . import bisection
from .answers import worst
from .causes import explained
from .records import Result
from .transport import buffer_findings, transport_findings
from .trial import RankTrial, has_error

LONGEST_HOST_LIST = 200


def proofs(trial: RankTrial, time: str) -> list[Proof]:
    judge = _Judge(trial)
    return [
        Proof(
            test=trial.test["name"],
            variant=trial.test.get("variant"),
            environment=DEFAULT_ENVIRONMENT,
            hosts=result["hosts"],
            ok=not (faults := judge.faults(result)),
            transport=_transport(result, result["hosts"]),
            metrics=_metrics(result, result["hosts"]),
            error=faults[0] if faults else None,
            stage=result["stage"],
            round=result["round"],
            time=time,
        )
        for result in trial.results
    ]


def node_results(trial: RankTrial, time: str) -> dict[str, tuple[NodeResult, list[Verdict]]]:
    judge = _Judge(trial)
    findings: dict[tuple[str, bool], list[Finding]] = defaultdict(list)
    shown: dict[tuple[str, bool], Result] = {}  # the last group in which the node passed
    for result in trial.results:
        across = result["stage"] != "alone"
        if not judge.faults(result):
            shown.update({(host, across): result for host in result["hosts"] if result["stage"] != "bisect"})
        elif not across:
            findings[result["hosts"][0], False].append(judge.guilt(result["hosts"][0], [result], "on the node alone"))
    for host, finding in judge.among_nodes():
        findings[host, True].append(finding)
    results: dict[str, tuple[NodeResult, list[Verdict]]] = {}
    for host in trial.nodes:
        known = [across for across in (False, True) if findings[host, across] or (host, across) in shown]
        verdicts = [_verdict(trial, host, one, findings[host, one], shown.get((host, one)), time) for one in known]
        gap = judge.why_only_alone(host, verdicts[0]) if known == [False] and host not in trial.gone else []
        found = [finding for verdict in verdicts for finding in verdict["findings"]]
        results[host] = NodeResult(findings=found, not_tested=gap), verdicts
    return results


def _verdict(
    trial: RankTrial, host: str, across: bool, findings: list[Finding], passed: Result | None, time: str
) -> Verdict:
    """The wrong transport is a finding, but the values that it moved are proven all the same."""
    ok = all(finding.severity == "info" for finding in findings)
    if passed and across and trial.test.get("uses_rails"):
        findings = [*findings, *transport_findings(passed["readings"][host], trial.nodes[host]["network"])]
    if passed and trial.test.get("moves_a_buffer"):
        findings = [*findings, *buffer_findings(passed["readings"][host], trial.nodes[host], across)]
    return Verdict(
        test=trial.test["name"],
        variant=trial.test.get("variant"),
        across_nodes=across,
        ok=ok,
        transport=_transport(passed, [host]) if passed else None,
        metrics=_metrics(passed, [host]) if passed else {},
        time=time,
        findings=[finding.record() for finding in dict.fromkeys(findings)],
    )


class _Judge:
    def __init__(self, trial: RankTrial) -> None:
        self._trial, self._speeds = trial, trial.speeds()
        self._label = label_of(trial.test["name"], trial.test.get("variant"))

    def faults(self, result: Result, host: str | None = None) -> list[str]:
        """The host's own error if it has one, else the first of the others', else how the group was slow."""
        errors = {name: reading["error"] for name, reading in result["readings"].items() if reading["error"]}
        if not errors:
            return [shortfall.text for shortfall in self._speeds.shortfalls(result)]
        # A rank that was only ended has least to tell.
        name = min(errors, key=lambda name: ("it was ended" in errors[name], name != host))
        return [errors[name] if len(result["hosts"]) == 1 else f"{name} {errors[name]}"]

    def _counts(self, result: Result) -> bool:
        """Whether its failure may fail a node. A guessed floor and an untried program only warn."""
        if not has_error(result):
            return not all(shortfall.advisory for shortfall in self._speeds.shortfalls(result))
        tried = self._trial.test["tried"]
        return tried == "everywhere" or (tried == "alone" and len(result["hosts"]) == 1)

    def _evidence(self, host: str, results: Iterable[Result]) -> str:
        lines = []
        for result in results:
            others = _names(name for name in result["hosts"] if name != host)
            lines += [f"with {others}: {text}" if others else text for text in self.faults(result, host)]
        return "\n".join(lines)

    def guilt(self, host: str, results: Sequence[Result], where: str) -> Finding:
        severity: Severity = "error" if any(map(self._counts, results)) else "warning"
        evidence = self._evidence(host, results)
        if not any(map(has_error, results)):
            return CATALOGUE["proof_slow"].finding(evidence, severity, f"{self._label} is slow {where}")
        how = (
            "with this release on such a node" if self._trial.test.get("moves_a_buffer") else "against the real library"
        )
        untried = "" if severity == "error" else f"; its program has never run {how}, so this only warns"
        finding = CATALOGUE["proof_failed"].finding(evidence, severity, f"{self._label} fails {where}{untried}")
        return explained(finding, host, results)

    def _doubt(self, results: Sequence[Result], evidence: str, why: str) -> Finding:
        summary = f"{self._label} {'fails' if any(map(has_error, results)) else 'is slow'} {why}"
        if any(map(self._counts, results)):
            return CATALOGUE["proof_undecided"].finding(evidence, summary=summary)
        return CATALOGUE["proof_doubtful"].finding(evidence, summary=summary)

    def among_nodes(self) -> Iterator[tuple[str, Finding]]:
        blame = self._trial.blame()
        for host, against in blame.guilty.items():
            results = [meeting["result"] for meeting in against if meeting[CLIENT] == host]
            yield host, self.guilt(host, results, "between the node and partners that work with others")
        doubts: dict[str, list[Result]] = defaultdict(list)
        whole = next((result for result in self._trial.results if result["stage"] == "whole"), None)
        for meeting, suspects in blame.unexplained():
            result, host = meeting["result"], meeting[CLIENT]
            met_again = whole is not None and set(result["hosts"]) <= set(whole["hosts"])
            if host in suspects or not (suspects or met_again):
                doubts[host].append(result)
            elif whole and met_again and has_error(result) and not has_error(whole):
                yield host, CATALOGUE["proof_unsteady"].finding(self._evidence(host, [result]))
        for host, results in doubts.items():
            why = "between two nodes, and it cannot be told which is at fault"
            yield host, explained(self._doubt(results, self._evidence(host, results), why), host, results)
        yield from self._passing_faults()
        yield from self._of_the_whole()

    def _passing_faults(self) -> Iterator[tuple[str, Finding]]:
        """Pairs that failed, and then passed."""
        failed: dict[frozenset[str], Result] = {}
        for result in (result for result in self._trial.results if result["stage"] in ("pair", "retest")):
            pair = frozenset(result["hosts"])
            if has_error(result):
                failed[pair] = result
            elif pair in failed:
                earlier = failed.pop(pair)
                yield from (
                    (host, CATALOGUE["proof_unsteady"].finding(self._evidence(host, [earlier]))) for host in pair
                )

    def _of_the_whole(self) -> Iterator[tuple[str, Finding]]:
        failed = [
            result for result in self._trial.results if result["stage"] in ("whole", "bisect") and has_error(result)
        ]
        for hosts in bisection.named(self._trial.search) if self._trial.search else ():
            result = [result for result in failed if set(hosts) <= set(result["hosts"])][-1]
            evidence = f"it fails in the group {_names(result['hosts'])}: {self.faults(result)[0]}"
            why = "in larger groups with this node, and not without it"
            if len(hosts) > 1:
                why = "in a group whose nodes pass in pairs, and it cannot be told which is at fault"
            finding = explained(self._doubt([result], evidence, why), hosts[0] if len(hosts) == 1 else "", [result])
            yield from ((host, finding) for host in hosts)

    def why_only_alone(self, host: str, verdict: Verdict) -> list[str]:
        test, why = self._trial.test, "it had no working partner of its kind"
        if test.get("per_gpu") or not verdict["ok"]:
            return []
        if test.get("most_nodes") == 1:
            why = f"it does not span nodes with {test['ranks']} ranks on each"
        elif not self._trial.nodes[host]["address"]:
            why = f"no IPv4 address of the node was found; set {SETTING}"
        return [f"{self._label} between nodes: {why}"]


def _names(hosts: Iterable[str]) -> str:
    return compress(hosts)[:LONGEST_HOST_LIST]


def _transport(result: Result, hosts: Iterable[str]) -> str | None:
    return ", ".join(sorted({way for host in hosts for way in result["readings"][host]["transport"]})) or None


def _metrics(result: Result, hosts: Iterable[str]) -> dict[str, float]:
    return worst(figures for host in hosts for figures in result["readings"][host]["figures"].values())
