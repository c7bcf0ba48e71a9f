"""A stand-in for DeepEP V1 and hybrid-ep."""

from importlib import import_module
from importlib.util import find_spec

import torch  # noqa: F401 (loads the libraries that the extensions link)

from .buffer import Buffer  # noqa: F401

_extension = import_module("deep_ep_cpp")
if find_spec("hybrid_ep_cpp"):
    import hybrid_ep_cpp  # noqa: F401
    import pynvml  # noqa: F401

STAND_IN = True
cpu_timeout = _extension.cpu_timeout
put = _extension.put
