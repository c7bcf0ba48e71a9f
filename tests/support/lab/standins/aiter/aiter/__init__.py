import sortedcontainers  # noqa: F401

from .built import ARCHS  # noqa: F401
from .jit.core import answer  # noqa: F401

REVISION = "first"
