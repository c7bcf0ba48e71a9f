"""What the last probe of a run is to load and to remember. It goes by what is installed, whatever was planned."""

from __future__ import annotations

from collections.abc import Collection, Mapping

from ...module_utils._base.homes import home_of
from ...module_utils._checks.hardware import normal
from ...module_utils._observation.records import ModuleRequest
from .._components.registry import COMPONENTS
from .._config.settings import ENVIRONMENT
from .._model.history import Inspection
from .._model.node import Scope
from .targets import container_failure, is_managed, seen_by_jobs

_TORCH = ModuleRequest(name="torch", needs_gpu=False, extensions=[], folder=None)


def imports(inspection: Inspection, to_be_replaced: Collection[str], check_mode: bool) -> Mapping[str, object] | None:
    """None where there is nothing to import, or no driver for it to load."""
    observation, settings = seen_by_jobs(inspection), inspection["settings"]
    facts, receipts = observation["facts"], observation["receipts"]
    python, driver = facts["python"], facts["driver"]
    if not (python and facts["gpus"] and driver and not driver["error"]) or container_failure(observation):
        return None
    # A damaged component has a finding already.
    left_aside = {*to_be_replaced, *(name for name, receipt in receipts.items() if receipt["broken"])}
    wanted = (one.imports(python, name in receipts) for name, one in COMPONENTS.items() if name not in left_aside)
    modules = list(filter(None, wanted))
    managed = any(one.scope is Scope.ENVIRONMENT and name in receipts for name, one in COMPONENTS.items())
    if not modules and not (managed and python["torch"] and not to_be_replaced):
        return None
    return {
        "prefix": settings["gpufabric_prefix"],
        "python": python["executable"],
        "owner": python["uid"],
        "user": settings["gpufabric_prove_user"],
        "modules": [_TORCH, *modules],
        "keep": managed and not check_mode,
        "home": home_of(settings["gpufabric_prefix"], settings[ENVIRONMENT]) if ENVIRONMENT in settings else None,
    }


def hardware_to_remember(inspection: Inspection, check_mode: bool) -> Mapping[str, object] | None:
    """A node that gpufabric has not touched gets no file unasked."""
    observation, settings = inspection["observation"], inspection["settings"]
    memory, unknown = observation.get("hardware"), observation["facts"]["unknown"]
    wanted = settings["gpufabric_accept_hardware"] or is_managed(inspection) or (memory and memory["known"])
    if check_mode or not wanted or not memory or memory["damaged"] or {"gpus", "rdma"} & set(unknown):
        return None
    hardware = normal(observation)
    return None if hardware == memory["known"] else {"prefix": settings["gpufabric_prefix"], "hardware": hardware}
