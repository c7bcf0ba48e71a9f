"""The images that the node boots from, which hold a copy of /etc/modprobe.d."""

from __future__ import annotations

import os
import re
import shutil
from pathlib import Path

from .._base.problem import Problem
from .._base.process import SYSTEM_PATH, run
from .._base.sysroot import natural_order

BOOT, MODULES = Path("/boot"), Path("/lib/modules")
LONGEST_REBUILD = 1800
_IMAGE = re.compile(r"initrd(?:\.img)?-(.+)|initramfs-(.+)\.img")
_BY_HAND = (
    "Put the IBGDA options in a file of your own in /etc/modprobe.d, rebuild the image that the node boots from, "
    "and unset gpudirect_ibgda."
)


def require_rebuildable() -> None:
    """A node with neither an image nor dracut has nothing to rebuild."""
    images = _images()
    if not images and _has("dracut"):
        evidence = f"dracut is installed, and {BOOT} has no initrd.img-KERNEL or initramfs-KERNEL.img"
        raise Problem("initramfs_failed", "the initramfs was not found", evidence, _BY_HAND)
    for image, kernel in images.items():
        if not _has(_command(image, kernel)[0]):
            summary, remedy = f"no program here rebuilds {image}", f"Install the one that made it. Or: {_BY_HAND}"
            raise Problem("initramfs_failed", summary, "looked for update-initramfs and dracut", remedy)


def rebuild(must_change: bool) -> None:
    for image, kernel in _images().items():
        before, command = image.stat().st_mtime_ns, _command(image, kernel)
        outcome = run(command, timeout=LONGEST_REBUILD)
        summary = f"the initramfs of {kernel} was not rebuilt"
        if outcome.rc != 0:
            remedy = "Check the free space in /boot, and run again before the node reboots."
            raise Problem("initramfs_failed", summary, outcome.last_line, remedy)
        if must_change and image.stat().st_mtime_ns == before:
            evidence = f"{command[0]} left {image} as it was: {outcome.last_line}"
            remedy = f"Set update_initramfs=yes in /etc/initramfs-tools/update-initramfs.conf. Or: {_BY_HAND}"
            raise Problem("initramfs_failed", summary, evidence, remedy)


def _images() -> dict[Path, str]:
    """With their kernels: the running one, and the newest, which is the one that boots next."""
    matches = {path: _IMAGE.fullmatch(path.name) for path in sorted(BOOT.glob("initr*")) if path.exists()}
    named = {path: match[1] or match[2] for path, match in matches.items() if match}
    kernels = sorted((kernel for kernel in named.values() if (MODULES / kernel).is_dir()), key=natural_order)
    wanted = {*kernels[-1:], os.uname().release} & set(kernels)
    return {path: kernel for path, kernel in named.items() if kernel in wanted}


def _command(image: Path, kernel: str) -> list[str]:
    if image.name.startswith("initrd.img-") and _has("update-initramfs"):
        return ["update-initramfs", "-u", "-k", kernel]
    return ["dracut", "--force", str(image), kernel]


def _has(program: str) -> bool:
    return bool(shutil.which(program, path=SYSTEM_PATH))
