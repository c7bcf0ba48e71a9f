"""What a package that was built against NVSHMEM must show before it is installed."""

from __future__ import annotations

from pathlib import Path

from ..._base.elf import NVSHMEM_LIBRARY, Library
from ..._base.problem import Problem
from ..._python.proof import KEPT, Link
from ..._python.records import Proof


class NvshmemLink:
    file_name = "libnvshmem_host.so"
    version_function = "nvshmemx_vendor_get_version_info"

    def __init__(self, version: str, may_be_static: bool) -> None:
        self._version, self._may_be_static = version, may_be_static

    def check_linked(self, path: Path, library: Library) -> None:
        if not self._may_be_static and NVSHMEM_LIBRARY not in library.needed:
            evidence = f"it links only {', '.join(library.needed)}"
            remedy = f"Its build did not use NVSHMEM_DIR, so it has no kernels for traffic between nodes. {KEPT}"
            raise Problem("built_without_nvshmem", f"{path.name} was built without NVSHMEM", evidence, remedy)

    def check_loaded(self, module: str, versions: dict[str, str]) -> None:
        if (versions or not self._may_be_static) and set(versions.values()) != {self._version}:
            evidence = "; ".join(f"{path} is {version}" for path, version in versions.items())
            summary = f"{module} is for NVSHMEM {self._version}, but another one loads"
            remedy = "Use the version that torch loads: unset nvshmem_version."
            raise Problem("nvshmem_mismatch", summary, evidence, remedy)


def required_link(proof: Proof) -> Link | None:
    return NvshmemLink(proof["nvshmem"], proof.get("static_nvshmem", False)) if proof["nvshmem"] else None
