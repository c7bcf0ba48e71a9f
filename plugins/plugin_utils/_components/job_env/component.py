"""The environment that jobs get on a node."""

from __future__ import annotations

import posixpath
import re
from typing import cast

from ....module_utils._base.finding import Finding
from ....module_utils._checks.hardware import normal
from ....module_utils._components.job_env.findings import ENTRIES
from ....module_utils._components.job_env.launchers import run_script
from ....module_utils._components.job_env.observe import Observed
from ....module_utils._components.job_env.places import written, written_for_environment
from ....module_utils._components.job_env.scripts import VARIABLE, environment_text
from ....module_utils._facts.host_health import NIC_MAPPING
from ....module_utils._facts.network import GLOO_INTERFACE
from ....module_utils._facts.rails import contested
from ....module_utils._facts.rdma import port_name
from ....module_utils._facts.records import Gpu, Port
from ..._config.settings import ENVIRONMENTS, SettingError
from ..._config.versions import major
from ..._model.component import Component
from ..._model.node import Target
from ..._model.step import Step
from .effects import effects_of

_SET_BY_LOGIN = ("PATH", "HOME", "USER", "LOGNAME", "SHELL", "PWD")
_INTERFACE = re.compile(r"[\w.-]{2,15}", re.ASCII)
# The dynamic loader expands these three itself.
_EXPANSION = re.compile(r"\$(?!\{?(?:ORIGIN|LIB|PLATFORM)\b)[A-Za-z_{(]")


class JobEnv(Component):
    name = "job_env"
    remembered = ("job_env_gid_index", "job_env_variables")
    observes = Observed
    changes_system = True
    per_environment = True

    def plan(self, target: Target) -> Step:
        files = written_for_environment(target.home) if target.environment_name else written(target.prefix)
        step = Step("", {}, {"files": [str(path) for path in files]}, safe_while_busy=True)
        toolkit, receipts = target.facts["toolkit"], target.receipts
        # Also what an earlier run installed, so that naming fewer components takes nothing away.
        has = {name for name in ("nvshmem", "gdrcopy") if name in target.steps or name in receipts}
        nvshmem = f"{target.home}/nvshmem/current" if "nvshmem" in has else None
        variables = {
            "CUDA_HOME": toolkit["home"] if toolkit and toolkit["kind"] == "cuda" else None,
            "ROCM_PATH": toolkit["home"] if toolkit and toolkit["kind"] == "rocm" else None,
            "NVSHMEM_DIR": nvshmem,
            "GDRCOPY_HOME": "/usr" if "gdrcopy" in has or target.observation["kernel"]["gdrapi_header"] else None,
            **_network(target, step),
            **_gloo(target, step),
            **_users(target),
        }
        # Not the toolkit's libraries: they would take the place of those in torch's wheels.
        paths = {"CMAKE_PREFIX_PATH": [nvshmem], "LD_LIBRARY_PATH": [f"{nvshmem}/lib"]} if nvshmem else {}
        paths = {name: folders for name, folders in paths.items() if variables.get(name, "") is not None}
        step.inputs = {"variables": variables, "paths": paths, "compat": _compat(target)}
        several = bool(target.settings[ENVIRONMENTS])
        programs = None if several else _programs(target)
        step.parameters = {"programs": programs, "several": several}
        if target.environment_name:
            step.inputs["programs"] = programs
            return step
        runner = run_script(target.prefix, programs, several)
        if target.observed(self.name, Observed).get("runner", runner) != runner:
            step.drift = "gpufabric-run is missing, or is for another environment"
        step.effects = effects_of(target, target.observed(self.name, Observed), variables.get("NCCL_IB_HCA"))
        if not step.inputs["compat"]:  # with it, only the node knows the text
            # A run with other settings may write the file between our role and our receipt.
            step.evidence["texts"] = {str(written(target.prefix)[0]): environment_text(variables, paths)}
        if (limit := target.observed(self.name, Observed)["slurmd_memlock"]) not in (None, "unlimited"):
            summary = "Slurm's jobs cannot lock enough memory"
            evidence = f"Max locked memory in slurmd's /proc/PID/limits is {limit} bytes"
            remedy = "Give slurmd.service LimitMEMLOCK=infinity, and restart it."
            step.findings.append(Finding("slurmd_memlock", "warning", summary, evidence, remedy))
        return step


def _network(target: Target, step: Step) -> dict[str, str | None]:
    """A rail that is lost stays listed until someone accepts that. NCCL and NVSHMEM pass over a port that is down."""
    hardware = normal(target.observation)
    ports = [cast(Port, rail) for rail in hardware["rails"] if rail["driver"] != "efa"]
    names = ",".join(map(port_name, ports)) or None
    indexes = {port["gid_index"] for port in ports} if target.settings["job_env_gid_index"] else set()
    if len(indexes) > 1 or None in indexes:
        evidence = ", ".join(f"{port['device']}: {port['gid_index']}" for port in ports)
        remedy = "Give every port an address in the same way. Meanwhile NCCL and NVSHMEM choose for themselves."
        step.findings.append(Finding("gid_index_differs", "warning", "no GID index fits every port", evidence, remedy))
        indexes = set()
    gid = str(indexes.pop()) if indexes else None
    cuda = names if target.has_cuda else None
    variables = {
        "NCCL_IB_HCA": names and f"={names}",  # without =, mlx5_1 would also match mlx5_10
        "NCCL_IB_GID_INDEX": gid,
        "NVSHMEM_HCA_LIST": cuda,
        # It picks the NIC by the PE's index on its node, which is always 0 in DeepEP's normal kernels.
        # None takes it from the shells that got it from an earlier release.
        NIC_MAPPING: None,
        "NVSHMEM_IB_GID_INDEX": cuda and gid,
    }
    if cuda and contested(ports, cast(list[Gpu], hardware["gpus"])):
        # Such a lone PE takes the first of its nearest NICs, as its neighbour does. This balances over all GPUs.
        variables["NVSHMEM_NETDEVS_POLICY"] = "EXTERNAL_SHARING_PCIE_SWITCH_NIC_EXCLUSIVE"
    return variables


def _gloo(target: Target, step: Step) -> dict[str, str | None]:
    """Without the variable, torch has Gloo listen on what the node's name resolves to, and offer that to its peers."""
    health = target.facts["host_health"]
    network = health.get("network") if health else None
    name = network["loopback_name"] if network else None
    if not (network and name) or GLOO_INTERFACE in (*network["variables"], *target.settings["job_env_variables"]):
        return {}
    if name["interface"] and _INTERFACE.fullmatch(name["interface"]):
        return {GLOO_INTERFACE: name["interface"]}
    evidence = f"/etc/hosts resolves its name to {name['address']}, and the routes do not tell which interface to use"
    step.findings.append(ENTRIES["hostname_is_loopback"].finding(evidence))
    return {}


def _users(target: Target) -> dict[str, str | None]:
    given = target.settings["job_env_variables"]
    for name, value in given.items():
        if not VARIABLE.fullmatch(name) or re.search(r"[\x00-\x08\x0a-\x1f]", str(value)):
            raise SettingError(
                f"job_env_variables has {name!r}; a name must be a shell variable's, and a value one line"
            )
        if name in _SET_BY_LOGIN and value is not None:
            raise SettingError(
                f"job_env_variables has {name}, which every login has set already, and a value that is set stays; "
                "change it in a script of your own in /etc/profile.d"
            )
        if _EXPANSION.search(str(value)):
            raise SettingError(f"job_env_variables has a $ in {name}, which is not expanded; write the value out")
    return {
        name: None if value is None else str(int(value) if isinstance(value, bool) else value)
        for name, value in given.items()
    }


def _programs(target: Target) -> str | None:
    """Also in a run that is not about the environment, and so was not told of it."""
    applied, python = target.observation.get("applied"), target.python
    executable = python["executable"] if python else applied and applied["values"].get("gpufabric_python")
    in_container = target.settings["gpufabric_container"] or (applied and "gpufabric_container" in applied["values"])
    return posixpath.dirname(executable) if isinstance(executable, str) and not in_container else None


def _compat(target: Target) -> dict[str, str] | None:
    """The libraries that the role is to try, where the driver is too old for the toolkit."""
    toolkit, driver = target.facts["toolkit"], target.facts["driver"]
    if not (toolkit and toolkit["compat"] and toolkit["version"] and driver and driver["cuda"]):
        return None
    if major(driver["cuda"]) < major(toolkit["version"]):
        return {"compat_dir": toolkit["compat"], "toolkit_version": toolkit["version"]}
    return None
