"""The environment that jobs get on a node."""

from __future__ import annotations

from ....module_utils._base.finding import Finding
from ....module_utils._components.job_env.files import VARIABLE, environment_text, written
from ....module_utils._facts.host_health import NIC_MAPPING
from ....module_utils._facts.rails import contested, rails
from ....module_utils._facts.rdma import port_name
from ..._config.settings import SettingError
from ..._config.versions import major
from ..._model.component import Component, Node, Step


class JobEnv(Component):
    name = "job_env"
    changes_system = True

    def plan(self, node: Node) -> Step:
        step = Step("", {}, {"files": [str(path) for path in written(node.prefix)]}, gentle=True)
        toolkit, receipts = node.facts["toolkit"] or {}, node.seen["receipts"]
        # Also what an earlier run installed, so that naming fewer components takes nothing away.
        has = {name for name in ("nvshmem", "gdrcopy") if name in node.steps or name in receipts}
        nvshmem = f"{node.prefix}/nvshmem/current" if "nvshmem" in has else None
        variables = {
            "CUDA_HOME": toolkit["home"] if toolkit.get("kind") == "cuda" else None,
            "ROCM_PATH": toolkit["home"] if toolkit.get("kind") == "rocm" else None,
            "NVSHMEM_DIR": nvshmem,
            "GDRCOPY_HOME": "/usr" if "gdrcopy" in has or node.seen["kernel"]["gdrapi_header"] else None,
            **_network(node, step),
            **_users(node),
        }
        # Not the toolkit's libraries: they would take the place of those in torch's wheels.
        paths = {"CMAKE_PREFIX_PATH": [nvshmem], "LD_LIBRARY_PATH": [f"{nvshmem}/lib"]} if nvshmem else {}
        step.inputs = {"variables": variables, "paths": paths, "compat": _compat(node)}
        if not step.inputs["compat"]:  # with it, only the node knows the text
            # A run with other settings may write the file between our role and our receipt.
            step.evidence["texts"] = {str(written(node.prefix)[0]): environment_text(variables, paths)}
        if node.seen["components"]["job_env"]["slurmd_memlock"] not in (None, "unlimited"):
            summary = "Slurm's jobs cannot lock enough memory"
            evidence = f"Max locked memory in slurmd's /proc/PID/limits is {node.seen['components']['job_env']['slurmd_memlock']} bytes"
            remedy = "Give slurmd.service LimitMEMLOCK=infinity, and restart it."
            step.findings.append(Finding("slurmd_memlock", "warning", summary, evidence, remedy))
        return step


def _network(node: Node, step: Step) -> dict[str, str | None]:
    ports = rails(node.facts["rdma"]["ports"])
    names = ",".join(map(port_name, ports)) or None
    indexes = {port["gid_index"] for port in ports} if node.settings["job_env_gid_index"] else set()
    if len(indexes) > 1 or None in indexes:
        evidence = ", ".join(f"{port['device']}: {port['gid_index']}" for port in ports)
        remedy = "Give every port an address in the same way. Meanwhile NCCL and NVSHMEM choose for themselves."
        step.findings.append(Finding("gid_index_differs", "warning", "no GID index fits every port", evidence, remedy))
        indexes = set()
    gid = str(indexes.pop()) if indexes else None
    cuda = names if node.has_cuda else None
    variables = {
        "NCCL_IB_HCA": names and f"={names}",  # without =, mlx5_1 would also match mlx5_10
        "NCCL_IB_GID_INDEX": gid,
        "NVSHMEM_HCA_LIST": cuda,
        # It picks the NIC by the PE's index on its node, which is always 0 in DeepEP's normal kernels.
        # None takes it from the shells that got it from an earlier release.
        NIC_MAPPING: None,
        "NVSHMEM_IB_GID_INDEX": cuda and gid,
    }
    if cuda and contested(ports, node.facts["gpus"]):
        # Such a lone PE takes the first of its nearest NICs, as its neighbour does. This balances over all GPUs.
        variables["NVSHMEM_NETDEVS_POLICY"] = "EXTERNAL_SHARING_PCIE_SWITCH_NIC_EXCLUSIVE"
    return variables


def _users(node: Node) -> dict[str, str | None]:
    given = node.settings["job_env_variables"]
    for name, value in given.items():
        if not VARIABLE.fullmatch(name) or "\n" in str(value):
            raise SettingError(
                f"job_env_variables has {name!r}; a name must be a shell variable's, and a value one line"
            )
    return {
        name: None if value is None else str(int(value) if isinstance(value, bool) else value)
        for name, value in given.items()
    }


def _compat(node: Node) -> dict[str, str] | None:
    """The libraries that the role is to try, where the driver is too old for the toolkit."""
    toolkit, driver = node.facts["toolkit"] or {}, node.facts["driver"] or {}
    if toolkit.get("compat") and driver.get("cuda") and major(driver["cuda"]) < major(toolkit["version"]):
        return {"compat_dir": toolkit["compat"], "toolkit_version": toolkit["version"]}
    return None
