"""Install GDRCopy's packages from an artifact, and prove that a user can open the device."""

from __future__ import annotations

import contextlib
import re
import sys
from pathlib import Path

from ..._base.files import locked, read_text, trusted_folder, write_atomically
from ..._base.problem import Problem
from ..._base.process import NOBODY, run
from ..._base.release import staging
from ..._base.unpack import unpack
from ..._build.store import local_store
from ..._kernel import gdrdrv_node, modules
from ..._os_packages.apt.commands import apt_failure
from ..._os_packages.apt.dpkg import installed_versions, lost_files
from ..._os_packages.apt.install import install
from ..._os_packages.manager import ensure_packages
from ..._runtime.changes import Changes
from ..._runtime.context import Context
from ..._runtime.records import ModuleResult
from . import dkms
from .observe import gdrcopy_marker
from .places import NODE_SCRIPT, UNIT

# Upstream's own start-up differs from version to version, and does not always wait for the driver.
_UNIT_TEXT = """[Unit]
Description=Load gdrdrv and make /dev/gdrdrv
After=systemd-modules-load.service gdrdrv.service
Before=slurmd.service kubelet.service

[Service]
Type=oneshot
RemainAfterExit=yes
ExecStart=-/sbin/modprobe nvidia
ExecStart=/sbin/modprobe gdrdrv
ExecStart={make_node}

[Install]
WantedBy=multi-user.target
"""
_OPEN_DEVICE = "import os, sys; os.close(os.open(sys.argv[1], os.O_RDWR))"
_LOAD_LIBRARY = "import ctypes; ctypes.CDLL('libgdrapi.so.2').gdr_open"
_LOAD_REMEDY = "gdrdrv must be built against the sources of the loaded NVIDIA driver."


def ensure_gdrcopy(context: Context, artifact: str, packages: list[str], reinstall: bool) -> ModuleResult:
    changes, marker = Changes(context), gdrcopy_marker(context.prefix)
    previous, with_module = (read_text(marker) or "").strip(), "gdrdrv-dkms" in packages
    whole = set(packages) <= set(installed_versions()) and not lost_files(packages)
    if with_module:
        dkms.prepare(changes)
    if (reinstall or previous != artifact or not whole) and changes.note("GDRCopy", f"{previous}\n", f"{artifact}\n"):
        with locked(trusted_folder(context.prefix, "gdrcopy"), context.lock_timeout):
            _switch(context, artifact, previous, packages)
    elif with_module and whole and not _module_works() and changes.note("gdrdrv", f"{gdrdrv_node.fault()}\n", "ok\n"):
        _bring_up(context)
        _prove(packages)
    if with_module:
        changes.boot_unit(UNIT, _UNIT_TEXT.format(make_node=changes.script(NODE_SCRIPT, gdrdrv_node)))
    return changes.result()


def _switch(context: Context, artifact: str, previous: str, packages: list[str]) -> None:
    marker, with_module = gdrcopy_marker(context.prefix), "gdrdrv-dkms" in packages
    with staging(marker.parent) as stage:
        debs = _debs(context, artifact, packages, stage / "new")
        if with_module:
            ensure_packages(context, ["build-essential", "dkms"])
            dkms.ensure_headers(context)
            dkms.trial_build(context, debs["gdrdrv-dkms"], stage)
        if not previous:  # from here on, whatever is installed is ours
            write_atomically(marker, "\n")
        try:
            _install(context, debs)
        except Problem as problem:
            if previous not in ("", artifact) and problem.finding.id not in ("deferred", "apt_would_harm"):
                with contextlib.suppress(Problem):  # the first failure is the one to report
                    _install(context, _debs(context, previous, packages, stage / "old"))
            raise
    write_atomically(marker, f"{artifact}\n")


def _debs(context: Context, artifact: str, packages: list[str], folder: Path) -> dict[str, Path]:
    unpack(local_store(context.prefix).verified_archive(artifact), folder)
    debs = {run(["dpkg-deb", "--field", str(deb), "Package"]).stdout.strip(): deb for deb in folder.glob("*.deb")}
    missing = [name for name in packages if name not in debs]
    if missing:
        evidence = f"it has {', '.join(sorted(debs)) or 'none'}"
        remedy = "Set gdrcopy_version to a release whose packages/build-deb-packages.sh makes them."
        raise Problem("package_missing", f"GDRCopy came without {', '.join(missing)}", evidence, remedy)
    return {name: debs[name] for name in packages}


def _install(context: Context, debs: dict[str, Path]) -> None:
    outcome = install(context, [str(deb) for deb in debs.values()], "--allow-downgrades")
    if outcome.rc != 0:
        if "gdrdrv-dkms" in debs and dkms.is_installed():
            modules.load("gdrdrv", _LOAD_REMEDY)  # raises with the cause, if that is why the package's script failed
        versions = {
            name: run(["dpkg-deb", "--field", str(deb), "Version"]).stdout.strip() for name, deb in debs.items()
        }
        if not versions.items() <= installed_versions().items():
            raise apt_failure(list(debs), outcome)
    if "gdrdrv-dkms" in debs:
        _unload_if_stale()
        _bring_up(context)
    _prove(list(debs))


def _module_works() -> bool:
    return gdrdrv_node.fault() is None and dkms.is_installed()


def _unload_if_stale() -> None:
    loaded = (read_text(Path("/sys/module/gdrdrv/srcversion")) or "").strip()
    if loaded and loaded != run(["modinfo", "--field", "srcversion", "gdrdrv"]).stdout.strip():
        outcome = run(["modprobe", "--remove", "gdrdrv"])
        if outcome.rc != 0:
            remedy = "Run again when nothing has /dev/gdrdrv open."
            raise Problem("deferred", "the old gdrdrv is still in use", outcome.last_line, remedy)


def _bring_up(context: Context) -> None:
    if not dkms.is_installed():
        context.require_idle("building gdrdrv")
        dkms.ensure_headers(context)
        dkms.reinstall(context, installed_versions()["gdrdrv-dkms"].rsplit("-", 1)[0])
    if not modules.is_loaded("gdrdrv"):
        context.require_idle("loading gdrdrv")
        modules.load("gdrdrv", _LOAD_REMEDY)
    gdrdrv_node.make()


def _prove(packages: list[str]) -> None:
    checks = {"libgdrapi.so.2 does not load": [sys.executable, "-I", "-c", _LOAD_LIBRARY]}
    if "gdrdrv-dkms" in packages:
        checks[f"users cannot open {gdrdrv_node.PATH}"] = [sys.executable, "-I", "-c", _OPEN_DEVICE, gdrdrv_node.PATH]
    for summary, argv in checks.items():
        outcome = run(argv, uid=NOBODY)
        if outcome.rc != 0:
            remedy = f"Run dmesg | grep gdrdrv and ls -l {gdrdrv_node.PATH} on the node to see why."
            raise Problem("gdrcopy_unusable", summary, outcome.last_line, remedy)
    if "gdrcopy-tests" in packages:
        outcome = run(["gdrcopy_sanity"], timeout=600)
        require_sane(outcome.stdout + outcome.stderr)


def require_sane(output: str) -> None:
    """Waived tests are normal."""
    if not re.search(r"Passed: [1-9]\d*, Failed: 0\b", output):
        evidence = "\n".join(output.strip().splitlines()[-6:])
        raise Problem("gdrcopy_sanity_failed", "gdrcopy_sanity fails", evidence, "Run gdrcopy_sanity -v on the node.")
