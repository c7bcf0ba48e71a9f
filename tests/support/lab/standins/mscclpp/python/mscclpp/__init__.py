"""A stand-in for MSCCL++. Upstream makes its compiler at import (python/mscclpp/__init__.py at 01c6c90)."""

import ctypes
from pathlib import Path

import numpy
import sortedcontainers

from ._mscclpp import note
from ._version import __version__

__all__ = ["__version__", "note", "numpy", "sortedcontainers"]

# That asks CuPy for the device's arch: python/mscclpp/utils.py at 011094c.
if _error := ctypes.CDLL("libcuda.so.1").cuInit(0):
    raise RuntimeError(f"there is no CUDA device: error {_error}")
# And it makes its cache: python/mscclpp/_core/compiler.py at 09b4285.
(Path.home() / ".cache/mscclpp/native").mkdir(parents=True, exist_ok=True)
