"""The host compiler of a build: which one it will be, and what the plan can tell of it."""

from __future__ import annotations

import re

from ...module_utils._build.cures import FIRST_GCC
from .._config.pins import common_pins, os_packages
from .._config.settings import SettingError
from .._config.versions import satisfies
from .._model.node import Target
from .._model.refusals import Conflict
from .._model.step import Artifact
from .toolchain import toolkit_version, torch_version


def chosen_gcc(target: Target) -> int | None:
    version = target.settings["gpufabric_gcc"]
    if version is not None and not 5 <= version <= 99:
        raise SettingError(f"gpufabric_gcc must be a major version such as 13, not {version}")
    return version if target.has_cuda else None


def torch_cxx_standard(target: Target) -> int:
    return 20 if satisfies(torch_version(target), common_pins("compilers")["torch_with_cxx20"]) else 17


def gcc_env(version: int | None) -> dict[str, str]:
    return {"CC": f"gcc-{version}", "CXX": f"g++-{version}", "CUDAHOSTCXX": f"g++-{version}"} if version else {}


def gcc_packages(target: Target, version: int | None) -> list[str]:
    return os_packages("gcc", version=version) if version in _offered(target) else []


def require_compiler(target: Target, built: Artifact) -> None:
    """Where the version is not known, the builder's own check decides."""
    requires, env = built.recipe["requires"], built.recipe["env"]
    version = _version(target, env) if requires and target.has_cuda else None
    if not requires or not version:
        return
    floors = {f"<{header}>": FIRST_GCC[header] for header in requires["headers"] if header in FIRST_GCC}
    floors[f"C++{requires['cxx_standard']}"] = common_pins("compilers")["first_gcc"].get(requires["cxx_standard"], 0)
    feature, oldest = max(floors.items(), key=lambda floor: floor[1])
    if version < oldest:
        summary = f"it needs GCC {oldest} or later for {feature}, and the node builds with GCC {version}"
        raise Conflict("gcc_too_old", summary, "", _remedy(target, oldest))
    toolkit = toolkit_version(target.require_toolkit())
    newest = next(
        (gcc for cudas, gcc in common_pins("compilers")["last_gcc"].items() if satisfies(toolkit, cudas)), version
    )
    if requires["nvcc"] and version > newest and not any(name.startswith("NVCC_") for name in env):
        summary = f"CUDA {toolkit} accepts GCC up to {newest}, and the node builds with GCC {version}"
        raise Conflict("gcc_too_new", summary, "", _remedy(target, newest))


def _release(target: Target) -> str:
    return f"{target.os['id']} {target.os['version']}"


def _offered(target: Target) -> list[int]:
    return common_pins("compilers")["releases"].get(_release(target), {}).get("offers", [])


def _version(target: Target, env: dict[str, str]) -> int | None:
    if compiler := env.get("CXX") or env.get("CC") or target.observation["cxx"]:
        named = re.search(r"g\+\+-(\d+)$", compiler)
        return int(named[1]) if named else None
    return (
        common_pins("compilers")["releases"].get(_release(target), {}).get("default")
    )  # build-essential will bring it


def _remedy(target: Target, version: int) -> str:
    if version in _offered(target):
        return f"Set gpufabric_gcc={version}."
    releases = common_pins("compilers")["releases"]
    others = " or ".join(name for name, release in releases.items() if version in release["offers"])
    own = f"install g++-{version} from elsewhere and set gpufabric_gcc={version}"
    return f"{_release(target)} has no package of GCC {version}. Use {others}, or {own}."
