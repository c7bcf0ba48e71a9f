"""Checks of the toolkit and the libraries that jobs load."""

from __future__ import annotations

from collections.abc import Iterator
from typing import Any

from ....module_utils._base.elf import Library
from ....module_utils._components.deepep.consumers import consumers_of, installed_faults
from ....module_utils._components.deepep.presets import preset_of_commit, preset_of_wheel
from ....module_utils._python.layout import FOLDER
from ..._components.deepep.pins import deepep_pins
from ..._config.pins import pins
from ..._config.versions import satisfies
from .base import Subject, check, declare
from .host import adapters, deepep, own_rails

_NCCL_FOR_V2 = pins("deepep")["presets"]["v2"]["nccl"]
_NVSHMEM_REORDERED = pins("deepep")["nvshmem_reordered"]
_ROCE = ("Ethernet", "mlx5_core")


def _users_deepep(node: Subject) -> dict[str, Any]:
    """The plan and the receipt judge one that gpufabric installed."""
    found = deepep(node)
    return found if found and f"/{FOLDER}/" not in found["extension"] else {}


@check(
    "deepep_nccl_too_old",
    "error",
    "the installed DeepEP 2 needs a newer NCCL than the environment has",
    f"Set python_env_nccl={_NCCL_FOR_V2}, or install that NCCL wheel last, with --no-deps: pip puts torch's back.",
)
def _deepep_nccl_too_old(node: Subject) -> Iterator[str]:
    found = _users_deepep(node)
    nccl = node.facts["python"]["nccl"] if found.get("generation") == 2 else None
    if nccl and not satisfies(nccl["version"], f">={_NCCL_FOR_V2}"):
        yield f"{found['extension']} needs {_NCCL_FOR_V2} or later, and {nccl['path']} is {nccl['version']}"


@check(
    "deepep_other_nvshmem",
    "warning",
    "the installed DeepEP was built against another NVSHMEM than torch loads, so jobs may fail at start-up",
    "Build it against torch's NVSHMEM, or set deepep_replace=true and run site.yml.",
    hides=["deepep_nvshmem_hangs"],
)
def _deepep_other_nvshmem(node: Subject) -> Iterator[str]:
    linked = _users_deepep(node).get("nvshmem")
    wheel = linked and node.facts["python"]["nvshmem"]
    if linked and wheel and linked["version"] not in (None, wheel["version"]):
        yield f"it links {linked['path']}, which is {linked['version']}; {wheel['path']} is {wheel['version']}"


@check(
    "nvshmem_wheels_clash",
    "warning",
    "two versions of NVSHMEM were installed into one folder",
    "Uninstall both wheels, then install the one that torch requires.",
)
def _nvshmem_wheels_clash(node: Subject) -> Iterator[str]:
    packages = node.facts["python"]["packages"] if deepep(node) else {}
    wheels = {name: package for name, package in packages.items() if name.startswith("nvidia-nvshmem-")}
    if len({wheel["version"] for wheel in wheels.values()}) > len({wheel["location"] for wheel in wheels.values()}):
        yield from (f"{wheel['location']} has {name} {wheel['version']}" for name, wheel in wheels.items())


@check(
    "deepep_nvshmem_hangs",
    "warning",
    "the installed DeepEP fails or hangs between nodes with this NVSHMEM",
    "Use an NVSHMEM that it works with, or set deepep_replace=true and run site.yml.",
)
def _deepep_nvshmem_hangs(node: Subject) -> Iterator[str]:
    found = _users_deepep(node)
    nvshmem = found and (node.facts["python"]["nvshmem"] or found["nvshmem"])
    if nvshmem and nvshmem["version"] and adapters(node):
        for name, package in node.facts["python"]["packages"].items():
            allowed = _nvshmem_for(name, package["version"])
            if allowed and not satisfies(nvshmem["version"], allowed):
                yield f"{name} {package['version']} works with {allowed}, and {nvshmem['path']} is {nvshmem['version']}"


def _nvshmem_for(distribution: str, version: str) -> str | None:
    """Known for SGLang's wheels and the pinned commits only. A build from source ends its version with the commit."""
    data, preset = pins("deepep"), None
    if distribution in data["wheel_versions"]:
        preset = preset_of_wheel(deepep_pins(), distribution, version)
    elif distribution in data["distributions"]:
        preset = preset_of_commit(deepep_pins(), version.partition("+")[2])
    return preset.get("nvshmem") if preset else None


def _torchs_nvshmem(node: Subject) -> dict[str, Any] | None:
    """Where the installed DeepEP uses it."""
    found = deepep(node)
    return node.facts["python"]["nvshmem"] if found and found.get("links_nvshmem") else None


@check(
    "nvshmem_fails_on_roce",
    "warning",
    "this NVSHMEM can stop DeepEP on RoCE with `Unable to create ah`, on some kernels and not every time",
    "Use torch 2.15 or later, whose NVSHMEM has the fix (python_env_torch, for gpufabric's own environment), and run "
    "site.yml. Where vLLM or SGLang pins torch, upgrade that. If your jobs do start, waive this.",
)
def _nvshmem_fails_on_roce(node: Subject) -> Iterator[str]:
    roce = [port["device"] for port in own_rails(node) if (port["link_layer"], port["driver"]) == _ROCE]
    nvshmem = _torchs_nvshmem(node)
    if roce and nvshmem and satisfies(nvshmem["version"], f"<{_NVSHMEM_REORDERED}"):
        yield f"{nvshmem['path']} is {nvshmem['version']}, and the fix is in {_NVSHMEM_REORDERED}"
        yield f"RoCE is on {', '.join(roce)}"


@check(
    "deepep_wheel_unproven",
    "info",
    "it is not known whether this wheel's deep_ep.Buffer works between nodes with this NVSHMEM",
    "If the first dispatch between nodes hangs, set deepep_preset=v1 and deepep_replace=true, and run site.yml.",
)
def _deepep_wheel_unproven(node: Subject) -> Iterator[str]:
    nvshmem = _torchs_nvshmem(node)
    wheel = nvshmem and node.facts["python"]["packages"].get("sgl-deep-ep")
    if nvshmem and wheel and adapters(node) and satisfies(nvshmem["version"], f">={_NVSHMEM_REORDERED}"):
        yield f"sgl-deep-ep {wheel['version']} forks V2, and upstream's V2 hangs with NVSHMEM {nvshmem['version']}"


@check(
    "deepep_unfit",
    "warning",
    "vLLM or SGLang cannot use the installed DeepEP",
    "Unset the deepep_ settings that name a source or a preset, set deepep_replace=true, and run site.yml.",
)
def _deepep_unfit(node: Subject) -> Iterator[str]:
    if deepep(node) and consumers_of(deepep_pins(), node.facts):
        yield from installed_faults(deepep_pins(), node.facts)


@check(
    "deepep_wrong_arch",
    "error",
    "the installed DeepEP has no code for this node's GPUs",
    "Build it with TORCH_CUDA_ARCH_LIST set for them, or set deepep_replace=true and run site.yml.",
)
def _deepep_wrong_arch(node: Subject) -> Iterator[str]:
    found = _users_deepep(node)
    if found.get("generation") == 1 and found["cubins"]:  # later ones compile most kernels at run time
        library = Library([], [], set(found["cubins"]), set(found["ptx"]))
        for arch in sorted({gpu["arch"] for gpu in node.facts["gpus"] if gpu["arch"]}):
            if not library.runs_on(int(arch.removeprefix("sm_"))):
                built = ", ".join(f"sm_{code}" for code in found["cubins"])
                yield f"{found['extension']} has code for {built}, and the GPUs are {arch}"


declare(
    "torch_toolkit_mismatch",
    "warning",
    "torch and the toolkit are for different major versions of CUDA",
    "Set gpufabric_cuda_home to a toolkit for torch's CUDA, or use a torch for this one.",
)
declare(
    "nvshmem_incompatible",
    "warning",
    "the DeepEP to install fails or hangs between nodes with this NVSHMEM",
    "Let gpufabric choose the DeepEP. If the commit is known to work, set deepep_nvshmem_versions.",
)
declare(
    "nvshmem_differs_from_torch",
    "warning",
    "the NVSHMEM to install differs from the one that torch loads",
    "Unset nvshmem_version.",
)
declare(
    "nccl_too_old",
    "warning",
    "the DeepEP preset needs a newer NCCL than the environment has",
    "Set python_env_nccl, or deepep_preset=v1.",
)
declare(
    "deepep_unexpected",
    "warning",
    "vLLM or SGLang expects another DeepEP",
    "Let gpufabric choose the DeepEP, or set deepep_wheel to what it expects.",
    hides=["deepep_unfit"],
)
declare(
    "gcc_too_old",
    "warning",
    "a source needs a newer GCC than the node builds with",
    "Set gpufabric_gcc, or use a newer release of the OS.",
)
declare("gcc_too_new", "warning", "the toolkit refuses the GCC that the node builds with", "Set gpufabric_gcc.")
declare(
    "newer_default",
    "info",
    "a component stays with what an earlier gpufabric chose",
    "To move, run site.yml once with gpufabric_rebuild set to the component.",
)
