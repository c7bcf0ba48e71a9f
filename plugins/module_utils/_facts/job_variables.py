"""Variables that the host's files fix for every job."""

from __future__ import annotations

import re
from typing import Sequence

from .._base.sysroot import Sysroot, Unknown
from .records import JobVariable

# The later file wins, as the environment does over NCCL's own file.
_FILES = {"/etc/nccl.conf": "NCCL_", "/etc/environment": ""}


def read_variables(root: Sysroot, names: Sequence[str], fact: str, unknown: Unknown) -> dict[str, JobVariable]:
    """Only those that are named: the files' other lines may hold secrets."""
    found: dict[str, JobVariable] = {}
    wanted = rf"^[ \t]*(?:export +)?({'|'.join(names)})=(.*)"
    for path, prefix in _FILES.items():
        for name, value in re.findall(wanted, root.text(path) or "", re.MULTILINE):
            if name.startswith(prefix):
                found[name] = {"source": path, "value": value.partition("#")[0].strip().strip("\"'")[:2000]}
        if root.denied(path):
            unknown[fact] = root.why(path)
    return found
