"""Every node's latest state, in the form of a report. A run brings it up to date for its own nodes."""

from __future__ import annotations

from ...module_utils._base.finding import SEVERITIES, STATUSES, Finding, status_of
from .._model.report import SCHEMA, Drift, HostEntry, Report
from .._model.run import UNDOING
from .build import ALWAYS_BAD, counts_of, is_undecided

MODE = "fleet"
_OF_COMPONENTS = ("component_", "undoes_rollback", "deferred", "reboot_required", "not_converged", "mixed_versions")


def updated(fleet: Report | None, run: Report) -> Report:
    """Nodes that have left the inventory go once a run has the whole fleet."""
    before = fleet["hosts"] if fleet else {}
    hosts = {} if is_whole(run) else dict(before)
    hosts.update({name: _latest(before.get(name), entry, run) for name, entry in run["hosts"].items()})
    bad = any(host["status"] in ALWAYS_BAD or is_undecided(host) for host in hosts.values())
    proofs = [
        one for one in (fleet.get("proofs") if fleet else None) or () if run["hosts"].keys().isdisjoint(one["hosts"])
    ]
    return {
        "schema": SCHEMA,
        "ok": run["ok"] and not bad,
        "mode": MODE,
        "time": run["time"],
        "counts": counts_of(hosts),
        "hosts": hosts,
        "drift": _drift(fleet, run),
        "fabric": run.get("fabric"),
        "proofs": [*([] if is_whole(run) else proofs), *(run.get("proofs") or ())],
    }


def is_whole(run: Report) -> bool:
    return bool((scope := run.get("scope")) and scope["whole"])


def baseline(fleet: Report, run: Report) -> Report | None:
    """The fleet as this run is compared with it: a node that the run leaves out has not changed."""
    hosts = (
        fleet["hosts"]
        if is_whole(run)
        else {name: fleet["hosts"][name] for name in run["hosts"] if name in fleet["hosts"]}
    )
    times = [host.get("time", fleet["time"]) for host in hosts.values()]
    return {**fleet, "hosts": hosts, "time": max(times)} if hosts else None


def as_now_known(fleet: Report, run: Report) -> Report:
    """The run's nodes, with the findings that it has not looked for and so has not ended."""
    return {**run, "hosts": {name: fleet["hosts"][name] for name in run["hosts"]}}


def _drift(fleet: Report | None, run: Report) -> list[Drift] | None:
    """Only a run that compares all nodes can tell."""
    compared = is_whole(run) and run["mode"] in ("apply", "verify")
    return run.get("drift") if compared or not fleet else fleet.get("drift")


def _latest(before: HostEntry | None, now: HostEntry, run: Report) -> HostEntry:
    """A run cannot take back a finding that it has not looked for."""
    entry = now.copy()
    entry["time"], entry["mode"] = run["time"], run["mode"]
    if not before or not now["facts"] or run["mode"] not in ("prove", *UNDOING):
        return entry
    found = {finding["id"] for finding in now["findings"]}
    standing = [
        finding
        for finding in before["findings"]
        if finding["id"] not in found and (run["mode"] in UNDOING or finding["id"].startswith(_OF_COMPONENTS))
    ]
    entry["findings"] = sorted([*now["findings"], *standing], key=lambda one: SEVERITIES.index(one["severity"]))
    entry["status"] = min(now["status"], status_of(map(Finding.from_node, standing)), key=STATUSES.index)
    entry["components"] = {**before["components"], **now["components"]}
    return entry
