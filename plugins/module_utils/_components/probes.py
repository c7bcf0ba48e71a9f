"""The components that have a probe of their own. Each takes a timeout and its step's request."""

from __future__ import annotations

from typing import Callable

from .._probes.verbs import probe_verbs
from .ssh_mesh.healthy import note_unhealthy
from .ssh_mesh.logins import try_logins

PROBES: dict[str, Callable[..., object]] = {"rdma": probe_verbs, "ssh_mesh": try_logins}
# What they write down once the fleet is judged.
NOTES: dict[str, Callable[..., None]] = {"ssh_mesh": note_unhealthy}
