"""Turn a node's settings into the plain data that its checks are given."""

from __future__ import annotations

from ...module_utils._operations.catalogue import CATALOGUE
from ...module_utils._operations.diagnose import NodeCriteria
from .._components.criteria import component_criteria
from .._config.settings import SettingError, Settings, known_words

_RETIRED = ("gcc_may_be_too_old",)  # inventories may still waive these


def node_criteria(settings: Settings, states: dict[str, str]) -> NodeCriteria:
    return {
        "require_gpu": settings["gpufabric_require_gpu"],
        "expect_gpus": settings["gpufabric_expect_gpus"],
        "expect_active_ports": settings["gpufabric_expect_active_ports"],
        "expect_rate_gbps": settings["gpufabric_expect_rate_gbps"],
        "deferred_days": settings["gpufabric_deferred_days"],
        "waivers": waivers(settings),
        "states": states,
        "components": component_criteria(settings),
    }


def waivers(settings: Settings) -> dict[str, str]:
    given = {finding_id.lower(): reason for finding_id, reason in settings["gpufabric_waive"].items()}
    known_words("gpufabric_waive", [finding_id for finding_id in given if finding_id not in _RETIRED], CATALOGUE)
    for finding_id, reason in given.items():
        if (entry := CATALOGUE.get(finding_id)) and not entry.waivable:
            raise SettingError(
                f"gpufabric_waive names {finding_id}, which cannot be waived: the node would be called ready while "
                f"{entry.why_no_waiver}. Remove that waiver."
            )
        if not isinstance(reason, str) or not reason.strip() or reason.lower() in ("true", "false", "yes", "no"):
            raise SettingError(f"the waiver of {finding_id} needs a reason, in words, such as 'one GPU is in repair'")
    return given
