"""Which findings an operator must read first."""

from __future__ import annotations

from ...module_utils._base.finding import SEVERITIES, Severity
from ...module_utils._checks.registry import FAILED_HARDWARE

# A fleet that never rests always has some of these, and they would bury a new fault.
_WORK_TO_DO = ("deferred", "deferred_too_long", "component_pending", "mixed_versions")
_PLACES = {**dict.fromkeys(FAILED_HARDWARE, 0), "drift_hardware": 1, **dict.fromkeys(_WORK_TO_DO, 3)}


def urgency(severity: Severity, finding_id: str) -> tuple[int, int]:
    """A key that sorts the most urgent first."""
    return SEVERITIES.index(severity), _PLACES.get(finding_id, 2)
