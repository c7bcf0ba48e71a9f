"""Runs inside the target interpreter, as its owner. It reads files, imports no installed package, and prints JSON."""

from __future__ import annotations

import glob
import importlib.util
import json
import os
import re
import sys
import sysconfig

TYPE_CHECKING = False  # typing is slow to import, and every run starts this program
if TYPE_CHECKING:
    from typing import Literal

    from .python_description import Description, InstalledPackage, TorchFiles

_WANTED = re.compile(
    r"torch|triton|pip|setuptools|wheel|numpy|nvidia-(nvshmem|nccl)-.*|(sgl-)?deep-ep|pplx-kernels|mscclpp"
    r"|amd-aiter|vllm|sglang|pynvml|nvidia-ml-py|nixl(-cu\d+)?|mooncake-transfer-engine(-.*)?|amd-mori"
)


def normalize(name: str) -> str:
    return re.sub(r"[-_.]+", "-", name).lower()


def _read(path: str) -> str:
    try:
        with open(path, encoding="utf-8", errors="replace") as file:
            return file.read()
    except OSError:
        return ""


def _packages() -> dict[str, InstalledPackage]:
    packages: dict[str, InstalledPackage] = {}
    for folder in sys.path:
        try:
            entries = sorted(os.listdir(folder))
        except OSError:
            continue
        for entry in entries:
            stem, suffix = os.path.splitext(entry)
            name = normalize(stem.split("-")[0]) if suffix in (".dist-info", ".egg-info") else ""
            if name in packages or not _WANTED.fullmatch(name):
                continue
            path = os.path.join(folder, entry)
            headers = (_read(f"{path}/METADATA") or _read(f"{path}/PKG-INFO") or _read(path)).partition("\n\n")[0]
            version = re.search(r"^Version: *(\S+)", headers, re.MULTILINE)
            if version:
                requires = re.findall(r"^Requires-Dist: *(.+)", headers, re.MULTILINE)
                packages[name] = {"version": version.group(1), "location": folder, "requires": requires}
    return packages


def _torch() -> TorchFiles | None:
    spec = importlib.util.find_spec("torch")
    if spec is None or spec.origin is None:
        return None
    folder = os.path.dirname(spec.origin)
    assignment = r"""^(__version__|cuda|hip)\b[^=\n]*= *['"]([^'"\n]+)['"]"""
    stated = dict(re.findall(assignment, _read(f"{folder}/version.py"), re.MULTILINE))
    accepted = re.search(r"\bsupported_arche?s *= *\[([^\]]*)\]", _read(f"{folder}/utils/cpp_extension.py"))
    archs = re.findall(r"""['"]([0-9]{1,3}\.[0-9][a-z]?)['"]""", accepted.group(1)) if accepted else []
    return {
        "version": stated.get("__version__"),
        "cuda": stated.get("cuda"),
        "hip": stated.get("hip"),
        "archs": archs or None,
    }


def _deepep_files() -> list[str] | None:
    """Its extension, and its package's folder."""
    package, beside = map(importlib.util.find_spec, ("deep_ep", "deep_ep_cpp"))
    if package is None or package.origin is None:
        return None
    folder = os.path.dirname(package.origin)
    inside = sorted(glob.glob(f"{glob.escape(folder)}/_C*.so"))
    extension = inside[0] if inside else beside.origin if beside else None
    return [extension, folder] if extension else None


def _kind() -> Literal["venv", "conda", "system"]:
    if sys.prefix != sys.base_prefix:
        return "venv"
    return "conda" if os.path.isdir(f"{sys.prefix}/conda-meta") else "system"


def _describe() -> Description:
    paths = sysconfig.get_paths()
    implementation = "cp" if sys.implementation.name == "cpython" else sys.implementation.name
    major, minor, micro = sys.version_info[:3]
    return {
        "version": f"{major}.{minor}.{micro}",
        "abi": f"{implementation}{major}{minor}{sys.abiflags}",
        "prefix": sys.prefix,
        "real_prefix": os.path.realpath(sys.prefix),
        "site_packages": paths["platlib"],
        "kind": _kind(),
        "externally_managed": _kind() != "venv" and os.path.exists(f"{paths['stdlib']}/EXTERNALLY-MANAGED"),
        "headers": os.path.exists(f"{paths['include']}/Python.h"),
        "torch": _torch(),
        "deepep_files": _deepep_files(),
        "packages": _packages(),
    }


if __name__ == "__main__":
    # Start-up files may have printed something without ending the line.
    sys.stdout.write(f"\n{json.dumps(_describe())}\n")
