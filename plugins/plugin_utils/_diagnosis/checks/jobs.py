"""Checks of the settings that every job gets."""

from __future__ import annotations

from collections.abc import Iterator

from ....module_utils._facts.host_health import NIC_MAPPING
from ....module_utils._facts.rails import contested
from ..._config.versions import satisfies
from .base import Subject, check
from .host import deepep, health, own_rails

_BALANCES_ALL_GPUS = ">=3.7"  # the NVSHMEM that knows NVSHMEM_NETDEVS_POLICY


def _has_normal_kernels(node: Subject) -> bool:
    """V2 has them too, behind its Buffer, for as long as it links NVSHMEM."""
    found = deepep(node) or {}
    return found.get("generation") == 1 or bool(found.get("links_nvshmem"))


@check(
    "nvshmem_one_nic",
    "warning",
    "DeepEP's normal kernels send every GPU's traffic through the first NIC",
    "Run site.yml with the role job_env, or remove the line from a file of your own. Then start jobs from a new login.",
)
def _nvshmem_one_nic(node: Subject) -> Iterator[str]:
    if len(own_rails(node)) < 2 or len(node.facts["gpus"]) < 2:
        return
    ours = (node.seen["components"].get("job_env") or {}).get("maps_nics")
    if ours and node.settings["job_env_variables"].get(NIC_MAPPING) is None:
        yield f"{node.settings['gpufabric_prefix']}/env.sh has {NIC_MAPPING}=1"
    fixed = (health(node, "variables") or {}).get(NIC_MAPPING)
    if fixed and fixed["value"].lower().startswith(("1", "t", "y")) and _has_normal_kernels(node):
        yield f"{fixed['source']} has {NIC_MAPPING}={fixed['value']}"


@check(
    "nvshmem_nics_shared",
    "warning",
    "between nodes, DeepEP's normal kernels leave some NICs idle",
    "Use an environment with NVSHMEM 3.7 or later. Or have each rank set NVSHMEM_HCA_LIST to one port before it makes "
    "its Buffer, and waive this.",
)
def _nvshmem_nics_shared(node: Subject) -> Iterator[str]:
    if not _has_normal_kernels(node):
        return
    python = node.facts["python"]
    version = (python["nvshmem"] or python["deepep"]["nvshmem"] or {}).get("version")  # torch loads its own first
    if version and not satisfies(version, _BALANCES_ALL_GPUS):
        for ports, gpus in contested(own_rails(node), node.facts["gpus"]).items():
            rivals = ", ".join(map(str, gpus))
            yield f"GPUs {rivals} are equally near to {', '.join(ports)}, and NVSHMEM {version} gives them the same one"


@check(
    "task_prolog_in_containers",
    "warning",
    "Slurm runs gpufabric's task prolog inside pyxis containers, which lack it, so their jobs fail",
    "Take TaskProlog out of slurm.conf, and give srun --task-prolog to the steps that have no container.",
)
def _task_prolog_in_containers(node: Subject) -> Iterator[str]:
    if path := (node.seen["components"].get("job_env") or {}).get("prolog_with_pyxis"):
        yield f"{path} has it as TaskProlog, and the plugin stack beside it has spank_pyxis.so"
