"""Run the checks over a fleet: each node's own, the user's expectations, and those that compare nodes."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator, Sequence

from ...module_utils._base.finding import Finding
from ...module_utils._checks.checklist import crashed
from ...module_utils._checks.entry import Entry
from ...module_utils._operations.catalogue import CATALOGUE
from ...module_utils._operations.diagnose import run_checks
from .._config.expressions import expectations, reads_python, why_untrue
from .._config.settings import ENVIRONMENT, ENVIRONMENTS
from .._model.history import host_of
from .._model.report import Drift
from . import drift, imex, network
from .member import Member

FleetCheck = Callable[[Sequence[Member]], Iterable[tuple[str, str]]]  # yields a node's name and a line of evidence


def _unmet_expectations(members: Sequence[Member]) -> Iterator[tuple[str, str]]:
    for member in members:
        for label, expression in expectations(member.settings["gpufabric_expect"]).items():
            if _answers_for(member, expression) and (reason := why_untrue(expression, member.facts)):
                yield member.name, f"{label}: {reason}"


def _answers_for(member: Member, expression: str) -> bool:
    """A node with named environments has no Python of its own, so each of them is asked about that."""
    if member.of_node is not None:
        return reads_python(expression)
    return not (member.settings[ENVIRONMENTS] and reads_python(expression))


FLEET_CHECKS: dict[str, FleetCheck] = {
    "drift_hardware": drift.hardware_drift,
    "drift_software": drift.software_drift,
    "mixed_versions": drift.mixed_versions,
    "imex_not_running": imex.imex_not_running,
    "imex_peers_differ": imex.imex_peers_differ,
    "nvlink_clique_differs": imex.clique_differs,
    "roce_mtu_differs": network.roce_mtu_differs,
    "firewall_blocks_jobs": network.firewall_blocks_jobs,
    "socket_interface_local": network.socket_interface_local,
}
_OF_SOFTWARE = ("drift_software", "mixed_versions")  # these compare named environments too


def diagnose(members: Sequence[Member]) -> dict[str, list[Finding]]:
    found = {member.name: run_checks(member.subject, member.criteria["components"]) for member in members}
    nodes = [member for member in members if member.of_node is None]
    for member in members:
        found[member.name] += _run(CATALOGUE["expectation_failed"], _unmet_expectations, [member]).values()
    for check_id, look in FLEET_CHECKS.items():
        for name, finding in _run(CATALOGUE[check_id], look, members if check_id in _OF_SOFTWARE else nodes).items():
            found[name].append(finding)
    return found


def differences(members: Sequence[Member]) -> list[Drift]:
    hosts = {one.name: host_of(one.name, one.settings.get(ENVIRONMENT)) for one in members}
    try:
        found = list(drift.compare_like_nodes(members))
    except Exception:  # the drift checks make the same call, and report its crash on every node
        return []
    for value in (value for difference in found for value in difference["values"]):
        value["hosts"] = [hosts[name] for name in value["hosts"]]
    return found


def _run(entry: Entry, look: FleetCheck, members: Sequence[Member]) -> dict[str, Finding]:
    evidence = defaultdict(list)
    try:
        for name, line in look(members):
            evidence[name].append(line)
    except Exception as error:  # no node that it was to judge has been judged
        return {one.name: crashed(entry.id, error, entry.counts(one.criteria["waivers"])) for one in members}
    return {name: entry.finding("\n".join(lines)) for name, lines in evidence.items()}
