"""Load the peer memory module now and at boot, and set the driver's options for IBGDA."""

from __future__ import annotations

from pathlib import Path

from ..._base.files import read_text, trusted_folder, write_atomically
from ..._kernel import initramfs, modules
from ..._kernel.driver_options import OUR_FILE, initramfs_marker
from ..._runtime.changes import HEADER, Changes
from ..._runtime.context import Context
from ..._runtime.records import ModuleResult

UNIT = "gpufabric-gpudirect.service"
# Not modules-load.d: that runs before openibd has put its own RDMA core in place.
_UNIT_TEXT = """[Unit]
Description=Load {module} for GPUDirect RDMA
After=systemd-modules-load.service openibd.service rdma-hw.target
Before=slurmd.service kubelet.service

[Service]
Type=oneshot
RemainAfterExit=yes
ExecStart=/sbin/modprobe {module}

[Install]
WantedBy=multi-user.target
"""
_PEER_REMEDY = "Rebuild the NVIDIA driver after installing the RDMA stack, or set gpudirect_path=dmabuf."


def ensure_gpudirect(context: Context, peer_module: str | None, options: str | None) -> ModuleResult:
    changes = Changes(context)
    set_up(changes, peer_module, options)
    return changes.result()


def set_up(changes: Changes, peer_module: str | None, options: str | None) -> None:
    """Without a module, none is loaded at boot. Empty options remove ours, and None leaves them as they are."""
    context = changes.context
    marker = initramfs_marker(context.prefix)
    if options and read_text(marker) != options:
        initramfs.require_rebuildable()
    if peer_module and not modules.is_loaded(peer_module) and changes.note(peer_module, "not loaded\n", "loaded\n"):
        context.require_idle(f"loading {peer_module}")
        modules.load(peer_module, _PEER_REMEDY)
    changes.boot_unit(UNIT, peer_module and _UNIT_TEXT.format(module=peer_module))
    if options is not None:
        changes.write(Path(OUR_FILE), HEADER + options if options else None)
        # The marker is written last, so that a rebuild that was cut short is made again.
        if (read_text(marker) or "") != options and changes.note("initramfs", read_text(marker) or "", options):
            context.require_idle("rebuilding the initramfs")
            initramfs.rebuild(must_change=bool(options))
            trusted_folder(context.prefix, "gpudirect").mkdir(exist_ok=True)
            write_atomically(marker, options)
