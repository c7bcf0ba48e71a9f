"""The pins and settings that each component's checks are given."""

from __future__ import annotations

from ...module_utils._components.checks import ComponentCriteria
from ...module_utils._facts.host_health import NIC_MAPPING
from .._config.pins import pins
from .._config.settings import Settings
from .deepep.pins import deepep_pins


def component_criteria(settings: Settings) -> ComponentCriteria:
    return {
        "aiter": {"archs": pins("aiter")["archs"]},
        "deepep": deepep_pins(),
        "job_env": {
            "prefix": settings["gpufabric_prefix"],
            "user_maps_nics": settings["job_env_variables"].get(NIC_MAPPING) is not None,
        },
    }
