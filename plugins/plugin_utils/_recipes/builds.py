"""Build keys and recipes. A component gives its recipe; fetching, building and distributing are the same for all."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import cast

from ...module_utils._build.cures import os_package
from ...module_utils._build.records import (
    BuildHost,
    BuildInputs,
    BuildPlatform,
    Compilation,
    CompilerCache,
    Edit,
    Recipe,
    Requires,
)
from ...module_utils._facts.records import Python, Toolkit
from ...module_utils._fetch.records import WheelLocation
from ...module_utils._python.records import Interpreter
from ...module_utils._receipts.records import BuiltFor
from .._config.pins import common_pins, os_packages
from .._config.settings import SettingError, Settings
from .._model.node import Target, torch_version
from .._model.refusals import Conflict
from .._model.step import Artifact, digest
from .compilers import chosen_gcc, gcc_env, gcc_packages
from .sources import Source, patches
from .trust import require_trusted


@dataclass
class Requirements:
    """What a source needs of its builder. The packages for it are installed, and all is checked before the compile."""

    cxx_standard: int = 17
    nvcc: bool = False  # it has CUDA sources
    torch: bool = False  # it includes torch's CUDA headers
    headers: Sequence[str] = ()
    libraries: Sequence[str] = ()  # as after -l
    other_sources: dict[str, str] = field(default_factory=dict)  # a file that this source never has: the remedy

    def record(self) -> Requires:
        return Requires(
            cxx_standard=self.cxx_standard,
            nvcc=self.nvcc,
            torch=self.torch,
            headers=list(self.headers),
            libraries=list(self.libraries),
            other_sources=self.other_sources,
        )

    def packages(self, target: Target) -> list[str]:
        # A Python that has its headers may not be the distribution's.
        headers = [name for name in self.headers if name != "Python.h" or not target.require_python()["headers"]]
        return list(filter(None, map(os_package, [*headers, *(f"lib{name}" for name in self.libraries)])))


def require_build_platform(target: Target) -> Toolkit:
    toolkit = target.require_toolkit()
    target.require_supported_os()
    return toolkit


def artifact(
    target: Target,
    component: str,
    source: Source,
    *,
    uses: Sequence[str],
    commands: Sequence[Sequence[str]] = (),
    env: dict[str, str] | None = None,
    tools: Sequence[str] = (),
    packages: Sequence[str] = (),
    edits: Sequence[Edit] = (),
    extra_sources: dict[str, Source] | None = None,
    keep_checkout: bool = False,
    memory_per_job_mb: int = 4000,
    disk_mb: int = 4000,
    requires: Requirements | None = None,
) -> Artifact:
    """uses names what goes into the result: os, toolkit, python, nccl, or a component that has a folder.

    Without commands, the source is the result: a wheel.
    """
    # A key that has the environment's owner, or the content itself, keeps that user's work from everyone else.
    for_environment = "python" in uses or not commands
    if source.location["type"] == "path":
        require_trusted(target, source.location["path"], source.location.get("owner"), for_environment)
    if "toolkit" in uses:
        require_trusted(target, target.require_toolkit()["home"], target.observation["toolkit_owner"], for_environment)
    applied = patches(target, component) if target.settings.get(f"{component}_patches") else []
    if applied and not commands:
        raise SettingError(
            f"{component}_patches cannot change {source.label}, which is prebuilt; name a source instead"
        )
    extras = extra_sources or {}
    gcc = chosen_gcc(target) if requires else None
    packages = [*os_packages("c_compiler", "git"), *packages, *(requires.packages(target) if requires else ())]
    decisive: Compilation = {
        "commands": [list(command) for command in commands],
        "env": {**gcc_env(gcc), **(env or {})},
        "tools": [common_pins("python")["build_tools"].get(tool, tool) for tool in tools],
        "edits": list(edits),
        "keep_checkout": keep_checkout,
    }
    recipe: Recipe = {
        **decisive,
        "source": source.location,
        "extra_sources": {name: extra.location for name, extra in extras.items()},
        "patches": [patch["path"] for patch in applied],
        "packages": list(dict.fromkeys([*packages, *gcc_packages(target, gcc)])),
        "requires": requires.record() if requires else None,
        "memory_per_job_mb": memory_per_job_mb,
        "disk_mb": disk_mb if commands else 500,
    }
    inputs: BuildInputs = {
        **decisive,
        "source": source.identity,
        "extra_sources": {name: extra.identity for name, extra in extras.items()},
        "patches": [digest(patch["text"]) for patch in applied],
        "platform": build_platform(target, uses),
    }
    name, fresh = f"{component}-{build_key(inputs)}", target.rebuilds(component)
    return Artifact(name, recipe, inputs, list(uses), fresh, _built_on(target, uses), _built_for(target, uses))


def require_plain_paths(target: Target, built: Artifact) -> None:
    """Ninja, make and PATH each split a path at one of these characters."""
    paths = {"gpufabric_build_dir": target.settings["gpufabric_build_dir"]}
    if not paths["gpufabric_build_dir"] or _folders(target).keys() & set(built.uses):
        paths["gpufabric_prefix"] = target.prefix
    for name, path in paths.items() if built.recipe["commands"] else ():
        if set(path or "") & set(" :$"):
            summary = f"{name} has a space, a colon or a $, which build tools cannot take"
            raise Conflict("bad_setting", summary, path, f"Set {name} to a path without one.")


def build_key(inputs: BuildInputs) -> str:
    """Whatever changes this recompiles every fleet. A test holds the keys that were released."""
    return digest(inputs)[:20]


def build_platform(target: Target, uses: Sequence[str]) -> BuildPlatform:
    """Any node with the same answer can make the build."""
    system, toolkit, python = target.os, target.facts["toolkit"], target.python
    parts: dict[str, object] = {
        "os": [system["id"], system["version"], system["machine"]],
        "toolkit": [toolkit["kind"], toolkit["version"]] if toolkit else [None, None],
        # The owner runs the build, so what one user built never lands in another's environment.
        "python": [python["abi"], torch_version(python), python["owner"]] if python else [None, None, None],
        "nccl": python and python["nccl"] and python["nccl"]["version"],
        **_folders(target),
    }
    return cast(BuildPlatform, {use: parts.get(use) for use in uses})


def _folders(target: Target) -> dict[str, str]:
    return {name: step.folder for name, step in target.steps.items() if step.folder}


def _built_on(target: Target, uses: Sequence[str]) -> dict[str, str | None]:
    named: dict[str, str | None] = {}
    for use, part in build_platform(target, uses).items():
        if use == "python" and (python := target.python):
            named.update(torch=torch_version(python), python=python["abi"], owner=python["owner"])
        else:
            named[use] = " ".join(map(str, part)) if isinstance(part, list) else str(part)
    return named


def _built_for(target: Target, uses: Sequence[str]) -> BuiltFor:
    torch = torch_version(target.python) if "python" in uses else None
    linked: BuiltFor = {f"{name}_path": folder for name, folder in _folders(target).items() if name in uses}
    return {**linked, "torch": torch} if torch else linked


def build_host(target: Target, uses: Sequence[str]) -> BuildHost:
    """What a recipe needs to know of the node that carries it out."""
    toolkit, settings, python = target.facts["toolkit"], target.settings, target.python if "python" in uses else None
    executable = (python or target.observation["base_python"])["executable"]
    values = {name.upper(): folder for name, folder in _folders(target).items()}
    if python and python["nccl"]:
        values["NCCL"] = python["nccl"]["path"]
    if toolkit:
        values["TOOLKIT"] = toolkit["home"]
    return {
        "name": target.node.name,
        "python": executable,
        "uid": python["uid"] if python else None,
        "programs": [*([f"{toolkit['home']}/bin/"] if toolkit and "toolkit" in uses else []), executable],
        "values": values,
        "uv": uv_source(target),
        "build_dir": build_dir(settings),
        "jobs": settings["gpufabric_build_jobs"],
        "timeout": settings["gpufabric_build_timeout"],
        "cache": compiler_cache(target),
    }


def build_dir(settings: Settings) -> str:
    return str(settings["gpufabric_build_dir"] or f"{settings['gpufabric_prefix']}/build")


def compiler_cache(target: Target) -> CompilerCache | None:
    """None for HIP, of whose passes ccache reads only one."""
    size, toolkit = target.settings["gpufabric_build_cache_mb"], target.facts["toolkit"]
    if not size or not toolkit or toolkit["kind"] != "cuda":
        return None
    return {"size_mb": size, "packages": [] if target.settings["gpufabric_bundle"] else os_packages("compiler_cache")}


def uv_source(target: Target) -> WheelLocation:
    uv, cpu = common_pins("python")["uv"], target.facts["os"]["machine"]
    tags = [f"manylinux2014_{cpu}"]
    return {"type": "wheel", "project": "uv", "version": uv["version"], "tags": tags, "sha256": uv["sha256"].get(cpu)}


def interpreter_of(python: Python) -> Interpreter:
    return {"executable": python["executable"], "site_packages": python["site_packages"], "uid": python["uid"]}


def cuda_env(target: Target) -> dict[str, str]:
    # The stubs let a machine without a driver link -lcuda.
    env = {"CUDA_HOME": "@TOOLKIT@", "CUDACXX": "@TOOLKIT@/bin/nvcc", "LIBRARY_PATH": "@TOOLKIT@/lib64/stubs"}
    if target.require_toolkit()["cccl"]:  # CUDA 13 moved these headers to where only nvcc looks
        env["CPATH"] = "@TOOLKIT@/include/cccl"
    return env


def build_wheel(folder: str = ".") -> list[str]:
    options = ["--verbose", "--no-build-isolation", "--no-deps", "--no-index", "--no-cache-dir"]
    return ["@PYTHON@", "-m", "pip", "wheel", *options, "--wheel-dir", "@WORK@/output", folder]


def cmake_options(options: Mapping[str, object]) -> list[str]:
    words = {True: "ON", False: "OFF"}
    return [f"-D{name}={words[value] if isinstance(value, bool) else value}" for name, value in sorted(options.items())]
