"""The components whose library a Python package may link. Each says what a proof then requires of the package."""

from __future__ import annotations

from typing import Callable

from .._python.proof import Link
from .._python.records import Proof
from .nvshmem import link as nvshmem

LINKED_LIBRARIES: dict[str, Callable[[Proof], Link | None]] = {
    "nvshmem": nvshmem.required_link,
}
