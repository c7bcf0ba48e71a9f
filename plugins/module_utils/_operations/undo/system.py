"""Take away what the components that change the system have added. Each goes by its files, not by its receipt."""

from __future__ import annotations

from pathlib import Path

from ..._base.files import read_text
from ..._base.problem import Problem
from ..._base.process import run
from ..._components.gdrcopy import dkms
from ..._components.gdrcopy import packages as gdrcopy
from ..._components.gdrcopy.observe import GDRCOPY_PACKAGES, gdrcopy_marker
from ..._components.gpu_clocks import ensure as clocks
from ..._components.gpu_clocks.restore import BEFORE, RECORD, restore_clocks
from ..._components.gpudirect.ensure import ensure_gpudirect
from ..._components.job_env.files import written
from ..._components.ssh_mesh import files as mesh
from ..._components.ssh_mesh.server import RELOAD_DUE, ensure_mesh
from ..._kernel import gdrdrv_node, modules
from ..._kernel.driver_options import OUR_FILE, initramfs_marker
from ..._os_packages.database import PACKAGE_DB
from ..._runtime.changes import BOOT_TARGET, UNITS
from ..._undo.os_packages import remove_packages
from ..._undo.outcome import SCRATCH, Outcome

UDEV_MASK = Path("/etc/udev/rules.d/60-rdma-persistent-naming.rules")
REBOOT_NOTE = Path("/run/gpufabric-reboot-required")  # the reboot takes it away


def remove_rdma(outcome: Outcome) -> None:
    """After its packages: while rdma-core stays, its rule would rename the devices at the next boot."""
    lines = (read_text(UDEV_MASK) or "").splitlines()
    if len(lines) == 1 and lines[0].startswith("# Written by gpufabric"):
        if "rdma-core" in set(PACKAGE_DB.installed_versions()) - outcome.gone:
            outcome.kept[str(UDEV_MASK)] = "rdma-core stays, and would rename the devices"
        else:
            outcome.discard(UDEV_MASK)


def remove_gpudirect(outcome: Outcome) -> None:
    marker = initramfs_marker(outcome.context.prefix)
    if Path(OUR_FILE).exists() or read_text(marker):
        outcome.gone.add(OUR_FILE)
        if not outcome.context.check_mode:
            REBOOT_NOTE.touch()
    outcome.include(ensure_gpudirect(outcome.context, None, ""))
    outcome.discard(marker)
    outcome.tidy(marker.parent)


def remove_gdrcopy(outcome: Outcome) -> None:
    prefix = outcome.context.prefix
    marker, libexec = gdrcopy_marker(prefix), Path(prefix, "libexec")
    left = set(GDRCOPY_PACKAGES).intersection(PACKAGE_DB.installed_versions())
    if marker.exists():
        left -= remove_packages(outcome, GDRCOPY_PACKAGES, ())
        for name in left:
            outcome.kept.setdefault(f"the package {name}", "the node had it before")
    outcome.boot_unit(gdrcopy.UNIT, None)
    if "gdrdrv-dkms" in left and Path(dkms.OVERRIDE).exists():
        outcome.kept[dkms.OVERRIDE] = "gdrdrv-dkms stays, and is built with it"
    elif (libexec / dkms.FINDER).exists() or str(libexec) in (read_text(Path(dkms.OVERRIDE)) or ""):
        _unload_gdrdrv(outcome)
        outcome.discard(Path(dkms.OVERRIDE), libexec / dkms.FINDER)
    outcome.discard(libexec / gdrcopy.NODE_SCRIPT, marker, *(marker.with_name(name) for name in SCRATCH))
    outcome.tidy(marker.parent)


def _unload_gdrdrv(outcome: Outcome) -> None:
    if not gdrcopy_marker(outcome.context.prefix).exists():
        return
    if modules.is_loaded("gdrdrv") and outcome.note("gdrdrv", "loaded\n", "not loaded\n"):
        answer = run(["rmmod", "gdrdrv"])
        if answer.rc != 0:
            remedy = "Run again when nothing has /dev/gdrdrv open."
            raise Problem("deferred", "gdrdrv is still in use", answer.last_line, remedy)
    outcome.discard(Path(gdrdrv_node.PATH))


def remove_clocks(outcome: Outcome) -> None:
    prefix = outcome.context.prefix
    outcome.boot_unit(clocks.UNIT, None)
    restore_clocks(outcome)
    files = [*map(Path, clocks.program_files(prefix)), Path(prefix, BEFORE), Path(prefix, RECORD)]
    outcome.discard(*files)
    outcome.tidy(*sorted({path.parent for path in files}, reverse=True))


def remove_job_env(outcome: Outcome) -> None:
    for path in reversed(written(outcome.context.prefix)):
        if "# Written by gpufabric" in (read_text(path) or ""):
            outcome.write(path, None)


def remove_mesh(outcome: Outcome) -> None:
    folder = mesh.MeshFolder(outcome.context.prefix)
    traces = (UNITS / mesh.UNIT, BOOT_TARGET / mesh.UNIT, mesh.CLIENT_CONFIG, Path(mesh.PID_FILE), folder.roster)
    keys = [path / "host.pub" for path in (folder.keys, folder.next_keys)]
    if any(path.exists() for path in (*traces, *keys, folder.path / ".lock")):
        outcome.include(ensure_mesh(outcome.context, "", "", 0, {}, "absent"))
        outcome.discard(*(folder.path / name for name in (".trial", *SCRATCH)), RELOAD_DUE)
        outcome.tidy(folder.path)
