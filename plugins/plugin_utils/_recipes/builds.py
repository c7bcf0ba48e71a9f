"""Build keys and recipes. A component gives its recipe; fetching, building and distributing are the same for all."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import asdict, dataclass, field
from typing import Any

from ...module_utils._build.cures import os_package
from .._config.pins import common_pins
from .._model.component import Artifact, Node, NotUsable, digest
from .compilers import chosen_gcc, gcc_env, gcc_packages
from .sources import Source, patches
from .trust import require_trusted

BASE_PACKAGES = ("build-essential", "git")


@dataclass
class Requirements:
    """What a source needs of its builder. The packages for it are installed, and all is checked before the compile."""

    cxx_standard: int = 17
    nvcc: bool = False  # it has CUDA sources
    torch: bool = False  # it includes torch's CUDA headers
    headers: Sequence[str] = ()
    libraries: Sequence[str] = ()  # as after -l
    other_sources: dict[str, str] = field(default_factory=dict)  # a file that this source never has: the remedy

    def packages(self, node: Node) -> list[str]:
        # A Python that has its headers may not be the distribution's.
        headers = [name for name in self.headers if name != "Python.h" or not node.target_python["headers"]]
        return list(filter(None, map(os_package, [*headers, *(f"lib{name}" for name in self.libraries)])))


def require_toolkit(node: Node) -> dict[str, Any]:
    if not node.facts["toolkit"]:
        raise NotUsable("no toolkit was found", "Install one, or set gpufabric_cuda_home.")
    node.require_supported_os()
    return node.facts["toolkit"]


def artifact(
    node: Node,
    component: str,
    source: Source,
    *,
    uses: Sequence[str],
    commands: Sequence[Sequence[str]] = (),
    env: dict[str, str] | None = None,
    tools: Sequence[str] = (),
    packages: Sequence[str] = (),
    edits: Sequence[dict[str, str]] = (),
    extra_sources: dict[str, Source] | None = None,
    keep_checkout: bool = False,
    memory_per_job_mb: int = 4000,
    disk_mb: int = 4000,
    requires: Requirements | None = None,
) -> Artifact:
    """uses names what of the node goes into the result. Without commands, the source is the result: a wheel."""
    # A key that has the environment's owner, or the content itself, keeps that user's work from everyone else.
    for_environment = "python" in uses or not commands
    require_trusted(node, source.location.get("path", ""), source.location.get("owner"), for_environment)
    if "toolkit" in uses:
        require_trusted(node, node.facts["toolkit"]["home"], node.seen.get("toolkit_owner"), for_environment)
    applied = patches(node, component) if commands else []
    extras = extra_sources or {}
    gcc = chosen_gcc(node) if requires else None
    packages = [*BASE_PACKAGES, *packages, *(requires.packages(node) if requires else ())]
    decisive = {
        "commands": commands,
        "env": {**gcc_env(gcc), **(env or {})},
        "tools": [common_pins("python")["build_tools"].get(tool, tool) for tool in tools],
        "edits": edits,
        "keep_checkout": keep_checkout,
    }
    recipe = {
        **decisive,
        "source": source.location,
        "extra_sources": {name: extra.location for name, extra in extras.items()},
        "patches": [patch["path"] for patch in applied],
        "packages": list(dict.fromkeys([*packages, *gcc_packages(node, gcc)])),
        "requires": requires and asdict(requires),
        "memory_per_job_mb": memory_per_job_mb,
        "disk_mb": disk_mb if commands else 500,
    }
    inputs = {
        **decisive,
        "source": source.identity,
        "extra_sources": {name: extra.identity for name, extra in extras.items()},
        "patches": [digest(patch["text"]) for patch in applied],
        "platform": platform(node, uses),
    }
    return Artifact(f"{component}-{digest(inputs)[:20]}", recipe, inputs, list(uses), node.rebuilds(component))


def platform(node: Node, uses: Sequence[str]) -> dict[str, Any]:
    """Any node with the same answer can make the build."""
    system, toolkit, python = node.target_os, node.facts["toolkit"] or {}, node.python or {}
    nvshmem = node.steps.get("nvshmem")
    parts = {
        "os": [system["id"], system["version"], system["machine"]],
        "toolkit": [toolkit.get("kind"), toolkit.get("version")],
        # The owner runs the build, so what one user built never lands in another's environment.
        "python": [python.get("abi"), (python.get("torch") or {}).get("version"), python.get("owner")],
        "nvshmem": nvshmem and nvshmem.parameters["path"],
        "nccl": (python.get("nccl") or {}).get("version"),
    }
    return {use: parts[use] for use in uses}


def build_host(node: Node, uses: Sequence[str]) -> dict[str, Any]:
    """What a recipe needs to know of the node that carries it out."""
    toolkit, settings = node.facts["toolkit"], node.settings
    python = (node.python if "python" in uses else None) or {"uid": None, **node.seen["base_python"]}
    values = {"NVSHMEM": platform(node, ["nvshmem"])["nvshmem"], "NCCL": (python.get("nccl") or {}).get("path")}
    values["TOOLKIT"] = toolkit and toolkit["home"]
    return {
        "name": node.name,
        "python": python["executable"],
        "uid": python["uid"],
        "programs": [*([f"{toolkit['home']}/bin/"] if toolkit and "toolkit" in uses else []), python["executable"]],
        "values": {name: value for name, value in values.items() if value},
        "uv": uv_source(node),
        "build_dir": settings["gpufabric_build_dir"] or f"{node.prefix}/build",
        "jobs": settings["gpufabric_build_jobs"],
        "timeout": settings["gpufabric_build_timeout"],
    }


def uv_source(node: Node) -> dict[str, Any]:
    uv, cpu = common_pins("python")["uv"], node.facts["os"]["machine"]
    tags = [f"manylinux2014_{cpu}"]
    return {"type": "wheel", "project": "uv", "version": uv["version"], "tags": tags, "sha256": uv["sha256"].get(cpu)}


def cuda_env(node: Node) -> dict[str, str]:
    # The stubs let a machine without a driver link -lcuda.
    env = {"CUDA_HOME": "@TOOLKIT@", "CUDACXX": "@TOOLKIT@/bin/nvcc", "LIBRARY_PATH": "@TOOLKIT@/lib64/stubs"}
    if node.facts["toolkit"]["cccl"]:  # CUDA 13 moved these headers to where only nvcc looks
        env["CPATH"] = "@TOOLKIT@/include/cccl"
    return env


def build_wheel(folder: str = ".") -> list[str]:
    options = ["--verbose", "--no-build-isolation", "--no-deps", "--no-index", "--no-cache-dir"]
    return ["@PYTHON@", "-m", "pip", "wheel", *options, "--wheel-dir", "@WORK@/output", folder]


def cmake_options(options: dict[str, Any]) -> list[str]:
    words = {True: "ON", False: "OFF"}
    return [f"-D{name}={words[value] if isinstance(value, bool) else value}" for name, value in sorted(options.items())]
