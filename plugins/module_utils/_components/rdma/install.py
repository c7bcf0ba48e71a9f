"""Install the RDMA packages without renaming the devices."""

from __future__ import annotations

import os

from ..._base.files import write_atomically
from ..._os_packages.manager import ensure_packages
from ..._runtime.context import Context
from ..._runtime.records import Diff
from .observe import UDEV_MASK

_MASK_TEXT = "# Written by gpufabric: RDMA devices keep the kernel's names.\n"


def install_rdma(context: Context, names: list[str], keep_names: bool) -> dict[str, object]:
    """rdma-core brings a udev rule that renames mlx5_N at the next boot. A file of the same name in /etc masks it."""
    masks = keep_names and not os.path.lexists(UDEV_MASK)
    if masks and not context.check_mode:
        UDEV_MASK.parent.mkdir(parents=True, exist_ok=True)
        write_atomically(UDEV_MASK, _MASK_TEXT)
    ensured = ensure_packages(context, names)
    if not masks:
        return dict(ensured)
    mask = Diff(before="", after=_MASK_TEXT, before_header=str(UDEV_MASK), after_header=str(UDEV_MASK))
    return {**ensured, "changed": True, "diff": [mask, *([ensured["diff"]] if "diff" in ensured else [])]}
