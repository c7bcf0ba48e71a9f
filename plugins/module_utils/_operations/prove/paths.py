"""How each RDMA device reaches memory: the most that its way to the CPU carries, and its GPU by Data Direct."""

from __future__ import annotations

import contextlib
import ctypes
import os

from ..._base.isolate import IsolationError, isolated
from ..._base.sysroot import Sysroot
from ..._facts.pci import ADDRESS, SWITCH, distance, scan_gpus
from ..._facts.pcie_paths import capacity_gbps
from .records import MemoryPath

LIBRARIES = ("libibverbs.so.1", "libmlx5.so.1")
_CLASS = "/sys/class/infiniband"
_TIMEOUT = 20
_PATH_MAX = 4096


def read_paths(root: Sysroot, data_direct: bool) -> dict[str, MemoryPath]:
    functions: dict[str, str] = {}
    with contextlib.suppress(IsolationError):  # the usual way to the GPU is then tested
        functions = isolated(_dma_functions, timeout=_TIMEOUT) if data_direct else {}
    gpus = [gpu.pci for gpu in scan_gpus(root)] if functions else []
    paths: dict[str, MemoryPath] = {}
    for device in root.names(_CLASS) or []:
        pci, function = os.path.basename(root.real(f"{_CLASS}/{device}/device")), functions.get(device)
        beside = (gpu for gpu in gpus if function and distance(root, function, gpu) == SWITCH)
        paths[device] = {
            "pcie_gbps": capacity_gbps(root, pci) if ADDRESS.fullmatch(pci) else None,
            "data_direct_gpu": next(beside, None),
        }
    return paths


def _dma_functions() -> dict[str, str]:
    """A ConnectX-8 can have a second PCI function, beside a GPU. Only libmlx5 tells whose it is; NCCL asks it too."""
    try:
        verbs, mlx5 = map(ctypes.CDLL, LIBRARIES)
        sysfs_path = mlx5.mlx5dv_get_data_direct_sysfs_path
    except (OSError, AttributeError):
        return {}
    verbs.ibv_get_device_list.restype = ctypes.POINTER(ctypes.c_void_p)
    verbs.ibv_get_device_name.restype = ctypes.c_char_p
    verbs.ibv_open_device.restype = ctypes.c_void_p
    mlx5.mlx5dv_is_supported.restype = ctypes.c_bool
    count, path, functions = ctypes.c_int(), ctypes.create_string_buffer(_PATH_MAX), {}
    listed = verbs.ibv_get_device_list(ctypes.byref(count))
    for device in filter(mlx5.mlx5dv_is_supported, map(ctypes.c_void_p, listed[: count.value] if listed else [])):
        if context := ctypes.c_void_p(verbs.ibv_open_device(device)):
            if sysfs_path(context, path, ctypes.c_size_t(_PATH_MAX)) == 0:
                functions[verbs.ibv_get_device_name(device).decode()] = os.path.basename(path.value.decode())
            verbs.ibv_close_device(context)
    return functions
