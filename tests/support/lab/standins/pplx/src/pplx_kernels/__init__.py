"""A stand-in for pplx-kernels."""

import ctypes
import logging
from pathlib import Path

import torch

STAND_IN = True
LIBRARY = str(Path(__file__).with_name("libpplx_kernels.so"))

try:
    torch.ops.load_library(LIBRARY)
except OSError:  # src/pplx_kernels/ops.py at c13a7fe: the import succeeds all the same
    logging.getLogger(__name__).exception("Error loading pplx-kernels")


def finds_bootstrap():
    return ctypes.CDLL(LIBRARY).pplx_get_unique_id() == 0
