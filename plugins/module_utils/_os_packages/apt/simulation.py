"""Read what apt says that it would do, and tell what of it must never be done."""

from __future__ import annotations

import re
from typing import NamedTuple, Sequence

PROTECTED = re.compile(
    # Ubuntu's kernels for DGX and Grace have the flavour nvidia, and their headers are no driver.
    r"(?!linux-headers-|linux-nvidia(-[\w.]+)*-headers-)"
    r"((lib)?(nvidia|cuda|nvcuvid|nvoptix)|.*-nvidia(-|$)|amdgpu|(amd)?rocm|hip-|hsa-|mlnx-|doca-|efa(-|$)|linux-image-)"
)
# Not the driver, and Open MPI depends on it; but one that is installed may be tied to the driver's version.
_KEEP_AS_INSTALLED = "libxnvctrl0"
_OPERATION = re.compile(r"^(Inst|Remv|Purg|Conf) ([^\s:]+)\S*(?: \[([^\]]*)\])?", re.MULTILINE)


class Operation(NamedTuple):
    verb: str
    package: str
    old_version: str


def parse_simulation(output: str) -> list[Operation]:
    return [Operation(*match) for match in _OPERATION.findall(output)]


def forbidden(operations: Sequence[Operation]) -> list[str]:
    verbs = {"Inst": "install or change", "Conf": "configure", "Remv": "remove", "Purg": "remove"}
    harmful = {one.package: one for one in reversed(operations) if _is_harmful(one)}
    return [f"{verbs[operation.verb]} {name}" for name, operation in sorted(harmful.items())]


def _is_harmful(operation: Operation) -> bool:
    # MLNX_OFED and DOCA reuse the distribution's package names, and mark only the version.
    verb, package, old_version = operation
    changes_kept = (package == _KEEP_AS_INSTALLED and bool(old_version)) or "mlnx" in old_version
    return verb in ("Remv", "Purg") or changes_kept or bool(PROTECTED.match(package))
