"""The components whose dependencies a bundle learns by a build. Each returns the lines of a requirements file."""

from __future__ import annotations

from typing import Callable

from .extras import gather as extras
from .sglang_rocm import gather as sglang_rocm

PROJECT_BUILDERS: dict[str, Callable[..., list[str]]] = {
    "extras": extras.build_project,
    "sglang_rocm": sglang_rocm.build_project,
}
