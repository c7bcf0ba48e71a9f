"""A stand-in for DeepEP V2."""

import torch  # noqa: F401 (loads the libraries that the extension links)

from ._C import cpu_timeout, put  # noqa: F401
from .buffer import Buffer  # noqa: F401
from .nccl import require_one_nccl

require_one_nccl()
STAND_IN = True
