"""The combinations in which DeepEP compiles and then fails or hangs, each refused with one that works."""

from __future__ import annotations

from collections.abc import Iterator

from ....module_utils._base.finding import Finding
from ....module_utils._components.deepep.consumers import consumers_of, failing_calls
from ....module_utils._components.deepep.pins import Preset
from ....module_utils._components.deepep.presets import preset_named
from ..._config.pins import common_pins, pins
from ..._config.settings import SettingError
from ..._config.versions import is_specifier, major, satisfies, wheel_tags
from ..._model.node import Target
from ..._model.refusals import Conflict
from ..._recipes.python_package import require_cuda_torch, require_torchs_nvshmem
from ..._recipes.sources import Source
from ..._recipes.toolchain import torch_version
from .pins import deepep_pins

_LET_IT_CHOOSE = "let gpufabric choose: unset deepep_preset and the setting that names the source."


def check_versions(target: Target, preset: Preset, source: Source) -> str | None:
    """Returns the NVSHMEM that it must link, if any."""
    python, name = target.require_python(), preset["name"]
    found = {
        "cuda": target.require_toolkit()["version"] if target.facts["toolkit"] else None,
        "torch": torch_version(target),
        "python": python["version"],
        "kernel": target.kernel_version if target.facts["gpus"] else None,
    }
    for part, version in found.items():
        if (oldest := preset.get(part)) and version and not satisfies(version, f">={oldest}"):
            summary = f"DeepEP {name} needs {part} {oldest} or later, and the node has {version}"
            raise Conflict(f"{part}_too_old", summary, "", f"Upgrade it, or {_LET_IT_CHOOSE}")
    nccl = python["nccl"]
    if "nccl" in preset and nccl and not satisfies(nccl["version"], f">={preset['nccl']}"):
        summary = f"DeepEP {name} needs NCCL {preset['nccl']} or later, and the environment has {nccl['version']}"
        remedy = f"Set python_env_nccl={preset['nccl']} to install it over torch's, or {_LET_IT_CHOOSE}"
        raise Conflict("nccl_too_old", summary, nccl["path"], remedy)
    return _check_nvshmem(target, preset, source) if "nvshmem" in preset else None


def _check_nvshmem(target: Target, preset: Preset, source: Source) -> str:
    version, override = require_torchs_nvshmem(target), target.settings["deepep_nvshmem_versions"]
    if override and not is_specifier(override):
        raise SettingError(f"deepep_nvshmem_versions must look like '>=3.5.19,<3.9', not {override!r}")
    allowed = override or preset["nvshmem"]
    if not satisfies(version, allowed):
        summary = f"DeepEP {preset['name']} {source.label} fails or hangs between nodes with NVSHMEM {version}"
        remedy = f"{_way_out(target, version)} If this commit is known to work with it, set deepep_nvshmem_versions."
        raise Conflict("nvshmem_incompatible", summary, f"it works with {allowed}", remedy)
    return version


def _way_out(target: Target, nvshmem: str) -> str:
    if satisfies(nvshmem, preset_named(deepep_pins(), "v1", pins("deepep")["presets"]["v1"]["version"])["nvshmem"]):
        return f"The default V1 works with it, so {_LET_IT_CHOOSE}"
    pin = common_pins("python")["torch"].get(major(require_cuda_torch(target)), common_pins("python")["torch"][13])
    return f"Use torch {pin['version']} and its NVSHMEM {pin['nvshmem']}, or deepep_preset=v2.5, which needs none."


def check_wheel(target: Target, source: Source) -> None:
    """A wheel that is not known here is checked against its metadata on the node, before the switch."""
    data, python, cpu = pins("deepep"), target.require_python(), target.facts["os"]["machine"]
    requirement, torch = _requirement(source), torch_version(target)
    if source.file_name:
        _name, abis, platforms = wheel_tags(source.file_name)
        fits_cpu = any(platform == "any" or platform.endswith(str(cpu)) for platform in platforms)
        if not fits_cpu or not abis & {python["abi"], "abi3", "none"}:
            summary = f"{source.file_name} is not for {python['abi']} on {cpu}"
            raise Conflict(
                "wheel_for_other_python", summary, "", "Use the wheel for this Python, or build from source."
            )
    made_for = data["wheels_torch"].get(requirement)
    fitting = [name for name, version in data["wheels_torch"].items() if satisfies(torch, f"=={version}")]
    if made_for and (requirement not in fitting or major(require_cuda_torch(target)) != data["wheels_cuda"]):
        other = f"set deepep_wheel={fitting[-1]}" if fitting and requirement not in fitting else "build from source"
        raise Conflict(
            "wheel_for_other_torch",
            f"{requirement} was made for torch {made_for}, and the environment has torch {torch}",
            "it would install, and then fail at import",
            f"Use torch {made_for} for CUDA {data['wheels_cuda']}, or {other}.",
        )


def consumer_warnings(target: Target, preset: Preset, source: Source) -> Iterator[Finding]:
    if not target.uses("deepep"):
        return
    consumers = consumers_of(deepep_pins(), target.facts)
    for call in failing_calls(consumers, preset.get("lacks", ())):
        summary = f"{call}, which DeepEP {preset['name']} {source.label} does not have"
        remedy = f"Name a DeepEP that has it, or {_LET_IT_CHOOSE}"
        yield Finding("deepep_unexpected", "warning", summary, "it would fail when it starts DeepEP", remedy)
    project, _equals, version = _requirement(source).partition("==")
    for consumer in consumers:
        if consumer.wheel and not (project == consumer.wheel[0] and satisfies(version, consumer.wheel[1])):
            summary, remedy = f"{consumer.title} expects {''.join(consumer.wheel)}", "Set deepep_wheel to that."
            yield Finding("deepep_unexpected", "warning", summary, f"it gets {source.label}", remedy)


def _requirement(source: Source) -> str:
    return wheel_tags(source.file_name)[0] if source.file_name.endswith(".whl") else source.label
