"""Checks of the installed DeepEP, and of the libraries that it loads."""

from __future__ import annotations

from typing import Iterator

from ..._base.elf import Library
from ..._base.versions import numbers, satisfies
from ..._checks.checklist import Checklist
from ..._checks.host_view import adapters, has_normal_kernels, installed_deepep, own_rails
from ..._checks.peer_memory import loaded_peer_modules, why_a_peer_module_is_needed
from ..._checks.subject import Subject
from ..._facts.rails import contested
from ..._facts.records import DeepEp, LinkedNvshmem, NvidiaWheel, Package, Port
from ..._python.layout import FOLDER
from .consumers import consumers_of, installed_faults
from .findings import ON_EFA
from .pins import Pins
from .presets import preset_of_commit, preset_of_wheel

CHECKS: Checklist[Pins] = Checklist()
_ROCE = ("Ethernet", "mlx5_core")
_BALANCES_ALL_GPUS = ">=3.7"  # the NVSHMEM that knows NVSHMEM_NETDEVS_POLICY
_FIRST_NVSHMEM_TO_READ_SYS_MODULE = "3.3.9"


@CHECKS.check(
    "nvshmem_nics_shared",
    "warning",
    "between nodes, DeepEP's normal kernels leave some NICs idle",
    "Use an environment with NVSHMEM 3.7 or later. Or have each rank set NVSHMEM_HCA_LIST to one port before it makes "
    "its Buffer, and waive this.",
)
def _nvshmem_nics_shared(node: Subject) -> Iterator[str]:
    nvshmem = _loaded_nvshmem(node) if has_normal_kernels(node) else None
    if nvshmem and (version := nvshmem["version"]) and not satisfies(version, _BALANCES_ALL_GPUS):
        for ports, gpus in contested(own_rails(node), node.facts["gpus"]).items():
            rivals = ", ".join(map(str, gpus))
            yield f"GPUs {rivals} are equally near to {', '.join(ports)}, and NVSHMEM {version} gives them the same one"


@CHECKS.check(
    "nvshmem_misses_peer_module",
    "warning",
    "this NVSHMEM does not notice the loaded nvidia_peermem",
    f"Use NVSHMEM {_FIRST_NVSHMEM_TO_READ_SYS_MODULE} or later.",
)
def _nvshmem_misses_peer_module(node: Subject) -> Iterator[str]:
    found, health = installed_deepep(node), node.facts["host_health"]
    if not (found and (nvshmem := found["nvshmem"]) and nvshmem["version"] and health):
        return
    old = satisfies(nvshmem["version"], f"<{_FIRST_NVSHMEM_TO_READ_SYS_MODULE}")
    if old and health["memory_peers"] == [] and loaded_peer_modules(node) and why_a_peer_module_is_needed(node):
        yield f"{nvshmem['path']} is {nvshmem['version']}, which looks only in the empty /sys/kernel/mm/memory_peers"


@CHECKS.check(
    "ibgda_needs_mlx5",
    "warning",
    "DeepEP V1 cannot work between nodes, because IBGDA needs mlx5 adapters",
    "Keep DeepEP V1 inside one node, and waive this. Between nodes, UCCL-EP offers its interface on EFA and Broadcom. "
    f"{ON_EFA}",
    hides=("ibgda_options_missing", "ibgda_options_not_applied"),
)
def _ibgda_needs_mlx5(node: Subject) -> Iterator[str]:
    if (found := installed_deepep(node)) and found["generation"] == 1:
        yield from without_mlx5(adapters(node))


def without_mlx5(ports: list[Port]) -> Iterator[str]:
    """The adapters' drivers, if none of them is or may be mlx5."""
    if all(port["driver"] not in (None, "mlx5_core") for port in ports):
        yield from (f"/sys/class/infiniband/{port['device']}/device/driver is {port['driver']}" for port in ports)


@CHECKS.check_against(
    "deepep_nccl_too_old",
    "error",
    "the installed DeepEP 2 needs a newer NCCL than the environment has",
    "Set python_env_nccl to the version that it needs, or install that NCCL wheel last, with --no-deps: pip puts "
    "torch's back.",
)
def _deepep_nccl_too_old(node: Subject, pins: Pins) -> Iterator[str]:
    found, python, oldest = _users_deepep(node), node.facts["python"], pins["presets"]["v2"]["nccl"]
    nccl = python["nccl"] if python else None
    if found and found["generation"] == 2 and nccl and not satisfies(nccl["version"], f">={oldest}"):
        yield f"{found['extension']} needs {oldest} or later, and {nccl['path']} is {nccl['version']}"


@CHECKS.check(
    "deepep_other_nvshmem",
    "warning",
    "the installed DeepEP was built against another NVSHMEM than torch loads, so jobs may fail at start-up",
    "Build it against torch's NVSHMEM, or set deepep_replace=true and run site.yml.",
    hides=("deepep_nvshmem_hangs",),
)
def _deepep_other_nvshmem(node: Subject) -> Iterator[str]:
    found, wheel = _users_deepep(node), _torchs_nvshmem(node)
    linked = found["nvshmem"] if found else None
    if linked and wheel and linked["version"] not in (None, wheel["version"]):
        yield f"it links {linked['path']}, which is {linked['version']}; {wheel['path']} is {wheel['version']}"


@CHECKS.check(
    "nvshmem_wheels_clash",
    "warning",
    "two versions of NVSHMEM were installed into one folder",
    "Uninstall both wheels, then install the one that torch requires.",
)
def _nvshmem_wheels_clash(node: Subject) -> Iterator[str]:
    packages = _packages(node) if installed_deepep(node) else {}
    wheels = {name: package for name, package in packages.items() if name.startswith("nvidia-nvshmem-")}
    if len({wheel["version"] for wheel in wheels.values()}) > len({wheel["location"] for wheel in wheels.values()}):
        yield from (f"{wheel['location']} has {name} {wheel['version']}" for name, wheel in wheels.items())


@CHECKS.check_against(
    "deepep_nvshmem_hangs",
    "warning",
    "the installed DeepEP fails or hangs between nodes with this NVSHMEM",
    "Use an NVSHMEM that it works with, or set deepep_replace=true and run site.yml.",
)
def _deepep_nvshmem_hangs(node: Subject, pins: Pins) -> Iterator[str]:
    nvshmem = _loaded_nvshmem(node) if _users_deepep(node) else None
    if nvshmem and nvshmem["version"] and adapters(node):
        for name, package in _packages(node).items():
            allowed = _nvshmem_for(pins, name, package["version"])
            if allowed and not satisfies(nvshmem["version"], allowed):
                yield f"{name} {package['version']} works with {allowed}, and {nvshmem['path']} is {nvshmem['version']}"


@CHECKS.check_against(
    "nvshmem_fails_on_roce",
    "warning",
    "this NVSHMEM can stop DeepEP on RoCE with `Unable to create ah`, on some kernels and not every time",
    "Use torch 2.15 or later, whose NVSHMEM has the fix (python_env_torch, for gpufabric's own environment), and run "
    "site.yml. Where vLLM or SGLang pins torch, upgrade that. If your jobs do start, waive this.",
)
def _nvshmem_fails_on_roce(node: Subject, pins: Pins) -> Iterator[str]:
    roce = [port["device"] for port in own_rails(node) if (port["link_layer"], port["driver"]) == _ROCE]
    nvshmem, fixed = _torchs_nvshmem(node) if _links_nvshmem(node) else None, pins["nvshmem_reordered"]
    if roce and nvshmem and satisfies(nvshmem["version"], f"<{fixed}"):
        yield f"{nvshmem['path']} is {nvshmem['version']}, and the fix is in {fixed}"
        yield f"RoCE is on {', '.join(roce)}"


@CHECKS.check_against(
    "deepep_wheel_unproven",
    "info",
    "it is not known whether this wheel's deep_ep.Buffer works between nodes with this NVSHMEM",
    "If the first dispatch between nodes hangs, set deepep_preset=v1 and deepep_replace=true, and run site.yml.",
)
def _deepep_wheel_unproven(node: Subject, pins: Pins) -> Iterator[str]:
    nvshmem, wheel = _torchs_nvshmem(node) if _links_nvshmem(node) else None, _packages(node).get("sgl-deep-ep")
    if nvshmem and wheel and adapters(node) and satisfies(nvshmem["version"], f">={pins['nvshmem_reordered']}"):
        yield f"sgl-deep-ep {wheel['version']} forks V2, and upstream's V2 hangs with NVSHMEM {nvshmem['version']}"


@CHECKS.check_against(
    "deepep_unfit",
    "warning",
    "vLLM or SGLang cannot use the installed DeepEP",
    "Unset the deepep_ settings that name a source or a preset, set deepep_replace=true, and run site.yml.",
)
def _deepep_unfit(node: Subject, pins: Pins) -> Iterator[str]:
    if installed_deepep(node) and consumers_of(pins, node.facts):
        yield from installed_faults(pins, node.facts)


@CHECKS.check(
    "deepep_wrong_arch",
    "error",
    "the installed DeepEP has no code for this node's GPUs",
    "Build it with TORCH_CUDA_ARCH_LIST set for them, or set deepep_replace=true and run site.yml.",
)
def _deepep_wrong_arch(node: Subject) -> Iterator[str]:
    found = _users_deepep(node)
    if found and found["generation"] == 1 and found["cubins"]:  # later ones compile most kernels at run time
        library = Library([], [], set(found["cubins"]), set(found["ptx"]))
        for arch in sorted({gpu["arch"] for gpu in node.facts["gpus"] if gpu["arch"]}):
            if not library.runs_on(numbers(arch)[0]):
                built = ", ".join(f"sm_{code}" for code in found["cubins"])
                yield f"{found['extension']} has code for {built}, and the GPUs are {arch}"


def _users_deepep(node: Subject) -> DeepEp | None:
    """The plan and the receipt judge one that gpufabric installed."""
    found = installed_deepep(node)
    return found if found and f"/{FOLDER}/" not in found["extension"] else None


def _links_nvshmem(node: Subject) -> bool:
    found = installed_deepep(node)
    return bool(found and found.get("links_nvshmem"))


def _packages(node: Subject) -> dict[str, Package]:
    return node.facts["python"]["packages"] if node.facts["python"] else {}


def _torchs_nvshmem(node: Subject) -> NvidiaWheel | None:
    return node.facts["python"]["nvshmem"] if node.facts["python"] else None


def _loaded_nvshmem(node: Subject) -> NvidiaWheel | LinkedNvshmem | None:
    """torch loads its own first."""
    found = installed_deepep(node)
    return (_torchs_nvshmem(node) or found["nvshmem"]) if found else None


def _nvshmem_for(pins: Pins, distribution: str, version: str) -> str | None:
    """Known for SGLang's wheels and the pinned commits only. A build from source ends its version with the commit."""
    preset = None
    if distribution in pins["wheel_versions"]:
        preset = preset_of_wheel(pins, distribution, version)
    elif distribution in pins["distributions"]:
        preset = preset_of_commit(pins, version.partition("+")[2])
    return preset.get("nvshmem") if preset else None
