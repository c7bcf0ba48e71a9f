"""Turn a node's settings, and the components' pins, into the plain data that its checks are given."""

from __future__ import annotations

from ...module_utils._components.checks import ComponentCriteria
from ...module_utils._facts.host_health import NIC_MAPPING
from ...module_utils._operations.catalogue import CATALOGUE
from ...module_utils._operations.diagnose import NodeCriteria
from .._config.pins import pins
from .._config.settings import SettingError, Settings, known_words
from .deepep.pins import deepep_pins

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
        "components": _component_criteria(settings),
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


def _component_criteria(settings: Settings) -> ComponentCriteria:
    return {
        "aiter": {"archs": pins("aiter")["archs"]},
        "deepep": deepep_pins(),
        "job_env": {
            "prefix": settings["gpufabric_prefix"],
            "user_maps_nics": settings["job_env_variables"].get(NIC_MAPPING) is not None,
        },
    }
