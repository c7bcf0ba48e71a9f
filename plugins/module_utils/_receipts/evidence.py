"""Whether what a receipt says of the node still holds."""

from __future__ import annotations

import os
from pathlib import Path
from typing import Iterable, Iterator

from .._base.as_user import as_user
from .._base.files import link_target, running_pid
from .._base.problem import Problem
from .._base.release import FileDescription, damage, describe, difference
from .._kernel import gdrdrv_node, modules
from .._os_packages.database import PACKAGE_DB
from .._python.selection import selected_text
from .records import Conditions, StoredEvidence

_USER_CHECK_TIMEOUT = 60


def described(conditions: Conditions, files: Iterable[str]) -> StoredEvidence:
    """The files have just been written, so their content now is the right one."""
    return {**conditions, "files": {name: _description(Path(name)) for name in files}}


def why_broken(evidence: StoredEvidence) -> str | None:
    try:
        return as_user(evidence.get("uid"), lambda: next(_faults(evidence), None), _USER_CHECK_TIMEOUT)
    except Problem as problem:
        return f"{problem}: {problem.finding.evidence}"


def _description(path: Path) -> FileDescription | None:
    # Without the time, which would change the receipt whenever the same content is written again.
    return {**describe(path), "mtime": None} if path.is_file() else None


def _faults(evidence: StoredEvidence) -> Iterator[str]:
    packages = evidence.get("packages", [])
    installed = PACKAGE_DB.installed_versions() if packages else {}
    yield from (f"the package {name} is not installed" for name in packages if name not in installed)
    yield from (f"{path} of the package {name} is missing" for name, path in PACKAGE_DB.lost_files(packages).items())
    yield from filter(None, (damage(Path(release)) for release in evidence.get("releases", [])))
    yield from (f"{path} is missing" for path in evidence.get("paths", []) if not Path(path).exists())
    for path, text in evidence.get("texts", {}).items():
        if selected_text(Path(path)) != text:
            yield f"{path} is missing or was changed"
    for name, description in evidence.get("files", {}).items():
        yield from filter(None, [difference(Path(name), description) if description else f"{name} is missing"])
    for pid_file, name in evidence.get("daemons", {}).items():
        if not running_pid(pid_file, name):
            yield f"the {name} of {pid_file} is not running"
    yield from _kernel_faults(evidence)
    for link, target in evidence.get("links", {}).items():
        if link_target(Path(link)) != target:
            yield f"{link} does not point at {target}"


def _kernel_faults(evidence: StoredEvidence) -> Iterator[str]:
    yield from (
        f"the module {name} is not loaded" for name in evidence.get("modules", []) if not modules.is_loaded(name)
    )
    for name in evidence.get("dkms", []):
        if not modules.dkms_has_installed(name):
            yield f"DKMS has not installed {name} for kernel {os.uname().release}"
    if evidence.get("gdrdrv"):
        yield from filter(None, [gdrdrv_node.fault()])
