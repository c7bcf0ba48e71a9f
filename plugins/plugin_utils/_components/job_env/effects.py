"""What rewriting the job environment would mean."""

from __future__ import annotations

from ....module_utils._components.job_env.observe import Observed
from ....module_utils._facts.rdma import port_name
from ..._model.effects import Effects
from ..._model.node import Target


def effects_of(target: Target, observed: Observed, hca_list: str | None) -> Effects:
    """hca_list is the value that NCCL_IB_HCA would get."""
    effects = Effects(clears=["ssh_memlock"] if _limits_apply(target) else [])
    ports = {port_name(port): port for port in target.facts["rdma"]["ports"]}
    kept, losses = _entries(hca_list), []
    own = "NCCL_IB_HCA" in target.settings["job_env_variables"]
    for name in (name for name in _entries(observed.get("hca_list")) if name not in kept and not own):
        if not (port := ports.get(name)):
            losses.append(f"{name} is gone")
        else:
            losses.append(f"{name} runs at {port['rate_gbps'] or 0:g} Gb/s" if port["active"] else f"{name} is down")
    if losses:
        them = "it" if len(losses) == 1 else "them"
        effects.caution = f"{', '.join(losses)}. Applying now would drop {them} from NCCL_IB_HCA"
    return effects


def _entries(hca_list: str | None) -> list[str]:
    """Of a list as we write it."""
    return hca_list[1:].split(",") if hca_list and hca_list.startswith("=") else []


def _limits_apply(target: Target) -> bool:
    health = target.facts["host_health"]
    return not (health and health["small_memlock"] and health["small_memlock"].get("ignored"))
