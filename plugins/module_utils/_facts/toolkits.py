"""Every CUDA and ROCm toolkit, and the one to build with."""

from __future__ import annotations

import os
import re
from typing import Iterator

from .._base.owner import controlling_user
from .._base.process import Completed, run
from .._base.sysroot import Sysroot, Unknown, first_match, to_int
from .records import Toolkit, ToolkitKind, Toolkits

_COMPILERS: dict[ToolkitKind, str] = {"cuda": "nvcc", "rocm": "hipcc"}
_VARIABLES = {"cuda": ("CUDA_HOME", "CUDA_PATH"), "rocm": ("ROCM_PATH", "ROCM_HOME")}


def read_toolkits(
    root: Sysroot, platform: str, settings: dict[str, str | None], timeout: float, unknown: Unknown
) -> Toolkits:
    """settings holds the folder that the user named, if any, for cuda and for rocm."""
    toolkits: list[Toolkit] = []
    reasons: list[Unknown] = []
    visited = set()
    for kind, compiler in _COMPILERS.items():
        for home, source in _candidates(root, kind, settings[kind]):
            identity = (kind, root.real(f"{home}/bin"))
            if identity in visited or not _is_toolkit(root, kind, home, compiler):
                continue
            visited.add(identity)
            why: Unknown = {}
            toolkit = _cuda(root, home, source, timeout, why) if kind == "cuda" else _rocm(root, home, source, why)
            if not _is_wrapper(root, toolkit, toolkits):
                toolkits.append(toolkit)
                reasons.append(why)
    chosen = _choose(toolkits, platform, settings, unknown)
    for position, toolkit in enumerate(toolkits):
        name = "toolkit" if toolkit is chosen else f"toolkits.{position}"
        unknown.update({f"{name}.{key}": reason for key, reason in reasons[position].items()})
    return {"toolkit": chosen, "toolkits": toolkits}


def _choose(
    toolkits: list[Toolkit], platform: str, settings: dict[str, str | None], unknown: Unknown
) -> Toolkit | None:
    # A node without GPUs, such as a builder, takes whichever kind it was given.
    kinds: list[ToolkitKind] = (
        [kind for kind in _COMPILERS if kind == platform]
        or [kind for kind in _COMPILERS if settings[kind]]
        or list(_COMPILERS)
    )
    first = next((toolkit for toolkit in toolkits if toolkit["kind"] in kinds), None)
    setting = settings[kinds[0]]
    if setting and not (first and first["kind"] == kinds[0] and first["source"] == "setting"):
        unknown["toolkit"] = (
            f"{setting} is not a toolkit: it is no absolute path of a folder with bin/{_COMPILERS[kinds[0]]}"
        )
        return None
    return first


def _candidates(root: Sysroot, kind: ToolkitKind, setting: str | None) -> Iterator[tuple[str, str]]:
    environment = os.environ if root.live else {}
    named = [(setting, "setting"), *((environment.get(name), name) for name in _VARIABLES[kind])]
    yield from ((os.path.normpath(home), source) for home, source in named if home and os.path.isabs(home))
    for parent in ("/usr/local", "/opt"):
        yield f"{parent}/{kind}", "folder"
        if kind == "rocm":  # from 7.14 on; only a full install links these into the folder above
            yield from _versioned(root, f"{parent}/rocm", "core")
        yield from _versioned(root, parent, kind)
    for folder in filter(os.path.isabs, environment.get("PATH", "").split(":")):
        compiler = f"{folder}/{_COMPILERS[kind]}"
        if root.exists(compiler):
            yield os.path.dirname(os.path.dirname(root.real(compiler))), "PATH"


def _versioned(root: Sysroot, parent: str, stem: str) -> list[tuple[str, str]]:
    newest_first = reversed(root.names(parent) or [])
    return [(f"{parent}/{name}", "folder") for name in newest_first if re.match(rf"{stem}-\d", name)]


def _is_toolkit(root: Sysroot, kind: str, home: str, compiler: str) -> bool:
    """Runtime libraries alone are not one. A saved tree may have kept the version and left the programs out."""
    if root.exists(f"{home}/bin/{compiler}"):
        return True
    return not root.live and bool((_cuda_version if kind == "cuda" else _rocm_version)(root, home))


def _is_wrapper(root: Sysroot, toolkit: Toolkit, earlier: list[Toolkit]) -> bool:
    """A script on PATH that only starts the nvcc of a toolkit already found."""
    if (toolkit["kind"], toolkit["source"]) != ("cuda", "PATH") or root.exists(f"{toolkit['home']}/include/cuda.h"):
        return False
    return any(other["version"] == toolkit["version"] for other in earlier)


def _cuda(root: Sysroot, home: str, source: str, timeout: float, reasons: Unknown) -> Toolkit:
    def nvcc(option: str) -> Completed:
        if not root.live:
            return Completed(1, "", "no program is run under a sysroot")
        program = f"{home}/bin/nvcc"
        return run([program, option], timeout=timeout, uid=controlling_user(program))

    banner = nvcc("--version")
    codes = banner if banner.rc else nvcc("--list-gpu-code")
    version = first_match(r"release (\d{1,9}\.\d{1,9})\b", banner.stdout) or _cuda_version(root, home)
    archs = re.findall(r"^sm_[0-9]{2,4}[a-z]?$", codes.stdout, re.MULTILINE)
    if version is None:
        reasons["version"] = f"neither version.json nor include/cuda.h in {home} states it; nvcc: {banner.last_line}"
    if not archs:
        reasons["archs"] = f"nvcc: {codes.last_line}"
    compat = (f"{home}/compat", f"{home}/compat/lib.real")
    return {
        "kind": "cuda",
        "home": home,
        "source": source,
        "version": version,
        "archs": archs or None,
        "cccl": f"{home}/include/cccl" if root.exists(f"{home}/include/cccl/cuda/std/tuple") else None,
        "compat": next((folder for folder in compat if root.exists(f"{folder}/libcuda.so.1")), None),
    }


def _cuda_version(root: Sysroot, home: str) -> str | None:
    stated = first_match(
        r'"cuda"\s*:\s*\{[^{}]*?"version"\s*:\s*"(\d{1,9}\.\d{1,9})\b', root.text(f"{home}/version.json")
    )
    if stated:
        return stated
    number = to_int(first_match(r"^#\s*define\s+CUDA_VERSION\s+(\d+)", root.text(f"{home}/include/cuda.h")))
    return f"{number // 1000}.{number % 1000 // 10}" if number else None


def _rocm(root: Sysroot, home: str, source: str, reasons: Unknown) -> Toolkit:
    version = _rocm_version(root, home)
    # The compiler has one device library for each target.
    libraries = "\n".join(root.names(f"{home}/amdgcn/bitcode") or root.names(f"{home}/lib/llvm/amdgcn/bitcode") or [])
    archs = [f"gfx{isa}" for isa in re.findall(r"^oclc_isa_version_([0-9a-f]+)\.bc$", libraries, re.MULTILINE)]
    if version is None:
        reasons["version"] = root.why(f"{home}/.info/version")
    if not archs:
        reasons["archs"] = root.why(f"{home}/amdgcn/bitcode")
    return {
        "kind": "rocm",
        "home": home,
        "source": source,
        "version": version,
        "archs": archs or None,
        "cccl": None,
        "compat": None,
    }


def _rocm_version(root: Sysroot, home: str) -> str | None:
    return first_match(r"\A(\d+\.\d+)", rocm_release(root, home))


def rocm_release(root: Sysroot, home: str) -> str | None:
    """Such as 7.2.4-93. From 7.14 on, only the folder that bin leads to states it."""
    linked = os.path.dirname(root.real(f"{home}/bin"))
    return root.text(f"{home}/.info/version", 40) or root.text(f"{linked}/.info/version", 40)
