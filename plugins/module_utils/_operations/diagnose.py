"""Judge one node from what was observed of it. No I/O, so it runs on the node and on the controller alike."""

from __future__ import annotations

from typing import Callable, Iterable, Mapping

from .._base.finding import Finding
from .._checks.checklist import crashed
from .._checks.gpu_view import peer_probe
from .._checks.peer_findings import judge_peers
from .._checks.preflight import judge_gpus, without_lost_gpus
from .._checks.registry import CHECKLISTS
from .._checks.settle import Diagnosis, settle_by, unless_refused
from .._checks.subject import Criteria, Subject
from .._components.checks import ComponentCriteria, check_components
from .._observation.records import Observation, Probes
from .catalogue import CATALOGUE


class NodeCriteria(Criteria):
    components: ComponentCriteria


def diagnose_node(
    observation: Observation, probes: Probes | None, criteria: NodeCriteria, now: float, more: Iterable[Finding] = ()
) -> Diagnosis:
    """All that needs neither a plan nor another node. now is in seconds since the epoch."""
    node = Subject(observation, probes, criteria, now)
    preflight = _guarded("of the GPUs and their driver", lambda: judge_gpus(observation, criteria["require_gpu"]))
    peers = _guarded("of peer access", lambda: _peer_findings(node))
    findings = [*preflight, *peers, *run_checks(node, criteria["components"]), *more]
    return settle(findings, unless_refused(criteria["waivers"], preflight))


def run_checks(node: Subject, components: ComponentCriteria) -> list[Finding]:
    general = (finding for checklist in CHECKLISTS for finding in checklist.run(node, None))
    return [*general, *check_components(node, components)]


def settle(findings: Iterable[Finding], waivers: Mapping[str, str]) -> Diagnosis:
    return settle_by(CATALOGUE, findings, waivers)


def _peer_findings(node: Subject) -> list[Finding]:
    probe = peer_probe(node)
    found = [Finding(**record) for record in judge_peers(probe)[0]] if probe else []
    return without_lost_gpus(found, node.facts)


def _guarded(name: str, judge: Callable[[], list[Finding]]) -> list[Finding]:
    try:
        return judge()
    except Exception as error:
        return [crashed(name, error)]
