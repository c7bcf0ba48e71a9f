"""What gives a build the header, library or compiler that it lacks. The planner installs from the same table."""

from __future__ import annotations

import re
from fnmatch import fnmatchcase
from functools import lru_cache

from .._os_packages.database import PACKAGE_DB

FIRST_GCC = {"format": 13}  # of the standard library's headers
_SUBMODULES = "An archive has no submodules. Name the git repository, or a checkout made with --recursive."
_SETTINGS = {
    "deep_jit/*": _SUBMODULES,
    "fmt/*": _SUBMODULES,
    "device_host_transport/*": "NVSHMEM 3.9 dropped these headers. Use a torch that brings an earlier NVSHMEM.",
    "gdrapi.h": "Add gdrcopy to gpufabric_components.",
    "nccl_device*": "This NCCL is too old for the source. Set python_env_nccl to a newer one.",
}
_NEWER_GCC = "Set gpufabric_gcc to {}, where the release has that GCC, or use a newer release."
_MISSING = (
    (re.compile(r"fatal error: '?([\w./+-]+)'?:? (?:No such file|file not found)"), "{}"),
    (re.compile(r'cannot open source file "([\w./+-]+)"'), "{}"),
    (re.compile(r"cannot find -l(?::lib)?([\w+-]+)"), "lib{}"),
)
_CAUSES = (
    (r"unsupported GNU version! gcc versions later than (\d+)", r"This toolkit's nvcc needs gpufabric_gcc=\1."),
    (r"unrecognized command.line option .-std=(?:c|gnu)\+\+", _NEWER_GCC.format("a later version")),
    (r"Killed\b|out of memory|Cannot allocate memory", "The node ran out of memory. Lower gpufabric_build_jobs."),
    (r"No space left", "Free some disk, or set gpufabric_build_dir."),
    (r"Unsupported gpu architecture|Unknown CUDA arch", "Correct gpufabric_archs, or set gpufabric_cuda_home."),
    (r"No module named '([\w.]+)'", r"The build imports \1. Install it in the target environment."),
)


@lru_cache(maxsize=None)
def os_package(name: str) -> str | None:
    """name is a header as it is included, or a library such as libnuma."""
    return PACKAGE_DB.provider(name)


def cure_for_missing(name: str, node: str) -> str:
    if package := os_package(name):
        return f"The package {package} provides {name}. Install it on {node} and run again."
    if package := PACKAGE_DB.toolkit_provider(name):
        part = f"NVIDIA's package {package} for this toolkit's version"
        return f"{name} is in {part}. Install it on {node}, or set gpufabric_cuda_home to a complete toolkit."
    if name in FIRST_GCC:
        return f"<{name}> came with GCC {FIRST_GCC[name]}. {_NEWER_GCC.format(FIRST_GCC[name])}"
    otherwise = f"Install the package that provides {name} on {node}; {PACKAGE_DB.search_command} names it."
    return next((cure for pattern, cure in _SETTINGS.items() if fnmatchcase(name, pattern)), otherwise)


def cure_for_error(error: str, node: str) -> str | None:
    for pattern, form in _MISSING:
        if missing := pattern.search(error):
            return cure_for_missing(form.format(missing[1]), node)
    return next((found.expand(cure) for pattern, cure in _CAUSES if (found := re.search(pattern, error))), None)
