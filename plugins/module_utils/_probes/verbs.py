"""Whether the RDMA user space has its parts, and whether it works."""

from __future__ import annotations

import ctypes
import glob
import os
import shutil

from .._base.isolate import IsolationError, isolated
from .._base.process import SYSTEM_PATH
from .records import VerbsProbe

_LIBRARY_FOLDERS = ("/usr/lib/*-linux-gnu", "/usr/lib64", "/usr/lib", "/opt/amazon/efa/lib*")
_HEADER_FOLDERS = ("/usr/include", "/opt/amazon/efa/include")
LIBRARIES = ("libibverbs.so", "libmlx5.so", "librdmacm.so", "libibumad.so", "libfabric.so")
HEADERS = ("infiniband/verbs.h", "infiniband/mlx5dv.h", "infiniband/umad.h", "rdma/rdma_cma.h", "rdma/fabric.h")
PROGRAMS = ("ibv_devinfo", "ibstat", "ib_write_bw")


def missing_parts() -> list[str]:
    return [
        *(name for name in LIBRARIES if not _find(_LIBRARY_FOLDERS, name)),
        *(name for name in HEADERS if not _find(_HEADER_FOLDERS, name)),
        *(name for name in PROGRAMS if not shutil.which(name, path=SYSTEM_PATH)),
    ]


def probe_verbs(timeout: float = 20) -> VerbsProbe:
    """Load the libraries and open every device. Moves no traffic, so it is safe beside a job."""
    try:
        return isolated(_open_devices, timeout=timeout)
    except IsolationError as error:
        return {"error": str(error), "devices": {}}


def _find(folders: tuple[str, ...], name: str) -> str | None:
    return next((path for folder in folders for path in glob.glob(f"{folder}/{name}") if os.path.exists(path)), None)


def _open_devices() -> VerbsProbe:
    try:
        verbs = ctypes.CDLL("libibverbs.so.1", use_errno=True)
        if mlx5 := _find(_LIBRARY_FOLDERS, "libmlx5.so"):
            ctypes.CDLL(mlx5)
    except OSError as error:
        return {"error": str(error), "devices": {}}
    verbs.ibv_get_device_list.restype = ctypes.POINTER(ctypes.c_void_p)
    verbs.ibv_get_device_name.restype = ctypes.c_char_p
    verbs.ibv_open_device.restype = ctypes.c_void_p
    count = ctypes.c_int()
    listed = verbs.ibv_get_device_list(ctypes.byref(count))
    devices = {}
    for device in map(ctypes.c_void_p, listed[: count.value] if listed else []):
        opened = verbs.ibv_open_device(device)
        devices[verbs.ibv_get_device_name(device).decode()] = None if opened else os.strerror(ctypes.get_errno())
        if opened:
            verbs.ibv_close_device(ctypes.c_void_p(opened))
    return {"error": None, "devices": devices, "device_files": bool(glob.glob("/dev/infiniband/uverbs*"))}
