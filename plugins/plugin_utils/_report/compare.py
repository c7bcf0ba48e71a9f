"""What changed between two reports."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Mapping
from typing import Any

from .._diagnosis.profile import profile
from .._model.validation import GARBLED


def compare(before: Mapping[str, Any], after: Mapping[str, Any]) -> dict[str, Any]:
    """Like changes are grouped. Of a node that either run could not read, only its status and findings count."""
    changed = defaultdict(list)
    for name in {**before["hosts"], **after["hosts"]}:
        (old, old_profile), (new, new_profile) = (_describe(report["hosts"].get(name)) for report in (before, after))
        if not old or not new:
            changed["node", "in the run" if old else None, "in the run" if new else None].append(name)
            continue
        if old_profile and new_profile:
            old, new = {**old, **old_profile}, {**new, **new_profile}
        for subject in {**old, **new}:
            if old.get(subject) != new.get(subject):
                changed[subject, old.get(subject), new.get(subject)].append(name)
    items = [dict(zip(("subject", "before", "after"), key, strict=True), hosts=names) for key, names in changed.items()]
    return {"since": before.get("time"), "items": items}


def _describe(host: Mapping[str, Any] | None) -> tuple[dict[str, str], dict[str, str]]:
    if host is None:
        return {}, {}
    try:
        findings = {f"finding {finding['id']}": str(finding["severity"]) for finding in host["findings"]}
        properties = profile(host["facts"], host["components"]) if host["facts"] else {}
        return {"status": str(host["status"]), **findings}, properties
    except GARBLED:
        return {"status": "unreadable"}, {}
