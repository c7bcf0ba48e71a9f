"""What changed between two reports."""

from __future__ import annotations

from collections import defaultdict

from .._diagnosis.profile import profile
from .._model.report import Change, Changes, HostEntry, Report
from .._model.run import UNDOING


def compare(before: Report, after: Report) -> Changes:
    """Like changes are grouped. Of a node that either run could not read, only its status and findings count."""
    changed: dict[tuple[str, str | None, str | None], list[str]] = defaultdict(list)
    for name in {**before["hosts"], **after["hosts"]}:
        (old, old_profile), (new, new_profile) = (_describe(report["hosts"].get(name)) for report in (before, after))
        if not old or not new:
            changed["node", "in the run" if old else None, "in the run" if new else None].append(name)
            continue
        if old_profile and new_profile:
            unseen = _unseen(before["hosts"][name], after["hosts"][name], before["mode"])
            if after["mode"].startswith(UNDOING):  # it does not diagnose, so it cannot tell that a fault is gone
                unseen |= old.keys() - new.keys() | ({"status"} if new["status"] == "ready" else set())
            old, new = (
                {key: value for key, value in both.items() if key not in unseen}
                for both in ({**old, **old_profile}, {**new, **new_profile})
            )
        for subject in {**old, **new}:
            if old.get(subject) != new.get(subject):
                changed[subject, old.get(subject), new.get(subject)].append(name)
    items = [Change(subject=key[0], before=key[1], after=key[2], hosts=names) for key, names in changed.items()]
    return {"since": before["time"], "items": items}


def _unseen(old: HostEntry, new: HostEntry, old_mode: str) -> set[str]:
    """A run that did not look at a component cannot tell that it is gone, nor that it was not there."""
    unseen = old["components"].keys() ^ new["components"].keys()
    if old_mode.startswith(("prove", *UNDOING)):
        return unseen
    return unseen - {name for name, entry in new["components"].items() if entry["state"] == "applied"}


def _describe(host: HostEntry | None) -> tuple[dict[str, str], dict[str, str]]:
    if host is None:
        return {}, {}
    findings = {f"finding {finding['id']}": finding["severity"] for finding in host["findings"]}
    return {"status": host["status"], **findings}, profile(host["facts"], host["components"]) if host["facts"] else {}
