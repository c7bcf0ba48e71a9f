"""The components that have a probe of their own. Each takes a timeout and its step's request."""

from __future__ import annotations

from typing import Callable

from .._probes.verbs import probe_verbs
from .ssh_mesh.logins import try_logins

PROBES: dict[str, Callable[..., object]] = {"rdma": probe_verbs, "ssh_mesh": try_logins}
