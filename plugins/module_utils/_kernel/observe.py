"""What the planner needs to know of the kernel's side."""

from __future__ import annotations

import contextlib
import os
import re
from pathlib import Path

from .._base.files import read_text
from .._base.sysroot import Sysroot, first_match
from . import driver_options, gdrdrv_node, modules, nvidia_source, secure_boot
from .records import DriverOption, KernelState

PEER_MODULES = ("nvidia_peermem", "nv_peer_mem")


def observe_kernel(prefix: str) -> KernelState:
    root = Sysroot()
    present = modules.installed(rf"nv_peer_mem|{driver_options.MODULE_NAMES}(_peermem)?")
    available = {"nvidia_peermem" if name.endswith("_peermem") else name for name in present}
    loaded = [name for name in (*PEER_MODULES, "gdrdrv") if modules.is_loaded(name)]
    options = driver_options.configured(root)
    undecided = available & set(PEER_MODULES) and not set(loaded) & set(PEER_MODULES)
    return {
        "loaded": loaded,
        "peer_modules": [name for name in PEER_MODULES if name in available],
        "peer_memory_api": _has_symbol("ib_register_peer_memory_client") if undecided else None,
        "driver_modules": [name for name in present if re.fullmatch(driver_options.MODULE_NAMES, name)],
        "driver_options": options,
        "options_changed_since_boot": _changed_since_boot(root, prefix, options),
        "nvidia_sources": nvidia_source.trees(),
        "unenrolled_key": secure_boot.unenrolled_key(root),
        "gdrapi_header": os.path.exists("/usr/include/gdrapi.h"),
        "gdrdrv_device": os.path.exists(gdrdrv_node.PATH),
    }


def _has_symbol(name: str) -> bool:
    """Loaded or not: the RDMA core may be a module that nothing has asked for yet."""
    exported = read_text(Path("/lib/modules", os.uname().release, "modules.symbols")) or ""
    return f"symbol:{name} " in exported


def _changed_since_boot(root: Sysroot, prefix: str, options: list[DriverOption]) -> bool:
    booted = int(first_match(r"^btime (\d+)", root.text("/proc/stat")) or 0)
    paths = {option["source"] for option in options if not option["source"].startswith("/proc/")}
    images = Path("/boot").glob("initr*") if options else ()
    times = [0.0]
    for path in (*paths, *images, driver_options.initramfs_marker(prefix)):
        with contextlib.suppress(OSError):
            times.append(os.stat(path).st_mtime)
    return max(times) > booted
