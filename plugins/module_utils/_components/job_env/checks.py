"""Checks of the settings that every job gets."""

from __future__ import annotations

from typing import TYPE_CHECKING, Iterator, TypedDict, cast

from ..._checks.checklist import Checklist
from ..._checks.host_view import has_normal_kernels, job_variable, own_rails
from ..._checks.subject import Subject
from ..._facts.host_health import NIC_MAPPING

if TYPE_CHECKING:  # the checks must load without Ansible
    from .observe import Observed


class Criteria(TypedDict):
    prefix: str
    user_maps_nics: bool  # job_env_variables has a value for it


CHECKS: Checklist[Criteria] = Checklist()


@CHECKS.check_against(
    "nvshmem_one_nic",
    "warning",
    "DeepEP's normal kernels send every GPU's traffic through the first NIC",
    "Run site.yml with the role job_env, or remove the line from a file of your own. Then start jobs from a new login.",
)
def _nvshmem_one_nic(node: Subject, own: Criteria) -> Iterator[str]:
    if len(own_rails(node)) < 2 or len(node.facts["gpus"]) < 2:
        return
    observed = _observed(node)
    if observed and observed["maps_nics"] and not own["user_maps_nics"]:
        yield f"{own['prefix']}/env.sh has {NIC_MAPPING}=1"
    fixed = job_variable(node, NIC_MAPPING)
    if fixed and fixed["value"].lower().startswith(("1", "t", "y")) and has_normal_kernels(node):
        yield f"{fixed['source']} has {NIC_MAPPING}={fixed['value']}"


@CHECKS.check(
    "task_prolog_in_containers",
    "warning",
    "Slurm runs gpufabric's task prolog inside pyxis containers, which lack it, so their jobs fail",
    "Take TaskProlog out of slurm.conf, and give srun --task-prolog to the steps that have no container.",
)
def _task_prolog_in_containers(node: Subject) -> Iterator[str]:
    if (observed := _observed(node)) and (path := observed["prolog_with_pyxis"]):
        yield f"{path} has it as TaskProlog, and the plugin stack beside it has spank_pyxis.so"


def _observed(node: Subject) -> Observed | None:
    return cast("Observed | None", node.observation["components"].get("job_env"))
