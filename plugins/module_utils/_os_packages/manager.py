"""Change this node's OS packages."""

from __future__ import annotations

from typing import TypedDict

from .._base.problem import Problem
from .._runtime.context import Context
from .apt.manager import Apt
from .database import PACKAGE_DB
from .protocol import PackageManager


class _Diff(TypedDict, total=False):
    diff: dict[str, str]


class Ensured(_Diff):
    changed: bool
    installed: list[str]
    reinstalled: list[str]


def package_manager(context: Context) -> PackageManager:
    return Apt(context)


def ensure_packages(context: Context, names: list[str]) -> Ensured:
    """Install what is missing, and reinstall what has lost files. With nothing to do, no program is started."""
    manager = package_manager(context)
    repaired = bool(names) and context.manage_system and manager.finish_interrupted()
    installed = PACKAGE_DB.installed_versions()
    missing = [name for name in names if name not in installed]
    damaged = sorted(PACKAGE_DB.lost_files(set(names) - set(missing)))
    wanted = missing + damaged
    result = Ensured(changed=bool(wanted) or repaired, installed=missing, reinstalled=damaged)
    if not wanted:
        return result
    if not context.manage_system:
        summary = "OS packages are missing, and gpufabric_manage_system is false"
        raise Problem("packages_missing", summary, ", ".join(wanted), f"Run: {manager.install_command(wanted)}")
    if not context.check_mode:
        failure = manager.try_install(wanted)
        if set(names) - set(PACKAGE_DB.installed_versions()) or PACKAGE_DB.lost_files(damaged):
            raise failure
    result["diff"] = {"before": "", "after": "".join(f"{name}\n" for name in wanted)}
    return result
