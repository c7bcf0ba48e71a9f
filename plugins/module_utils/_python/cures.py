"""Why an import failed, and what cures it."""

from __future__ import annotations

import os
import re
from pathlib import Path

from .._base.process import Completed

_OLD_RUNTIME = re.compile(r"(/\S*/(libstdc\+\+|libgcc_s)\.so[.\d]*): version .(\w+_[\d.]+). not found")
_CONDA_PACKAGES = {"libstdc++": "libstdcxx-ng", "libgcc_s": "libgcc-ng"}
_CURES = {
    r"undefined symbol: p?nccl": (
        "It was made for a newer NCCL than the environment has. Set python_env_nccl to that one."
    ),
    r"undefined symbol: nvshmem": (
        "It was made for another NVSHMEM than torch loads. Use a wheel for this torch, or build from source."
    ),
    r"undefined symbol: _ZN\w*(3c10|2at|5torch)": (
        "It was made for another torch. Use a wheel for this one, or build from source."
    ),
    r"version .(GLIBC_[\d.]+). not found": r"It needs \1, from a newer OS release. Build it on this release.",
    r"([\w.+-]+): cannot open shared object file": r"Install what provides \1, where this Python's loader finds it.",
    r"failed to map segment": "Check that the environment's file system is not mounted noexec.",
    r"No module named '([\w.]+)'": r"It imports \1. Install that in the environment.",
}
_OTHERWISE = "Choose a version that fits this torch and toolkit."


def explain_import(outcome: Completed) -> tuple[str, str]:
    """The error and its cure. torch wraps the loader's error in one of its own, so the earlier ones count too."""
    for line in (outcome.last_line, *re.findall(r"^\w+Error: .*", outcome.stderr, re.MULTILINE)):
        if cure := _cure(line):
            return line[:500], cure
    return outcome.last_line, _OTHERWISE


def _cure(error: str) -> str | None:
    if old := _OLD_RUNTIME.search(error):
        return _newer_runtime(Path(os.path.realpath(old[1])), old[2], old[3])
    return next((found.expand(cure) for pattern, cure in _CURES.items() if (found := re.search(pattern, error))), None)


def _newer_runtime(library: Path, name: str, version: str) -> str:
    conda = library.parent.parent
    if os.path.isdir(conda / "conda-meta"):
        command = f"conda update -p {conda} -c conda-forge {_CONDA_PACKAGES[name]}"
        return f"conda's {name} is older than the compiler's, and lacks {version}. Upgrade it with `{command}`."
    return f"{library} lacks {version}. Upgrade that {name}, or build from source with a GCC that is no newer than it."
