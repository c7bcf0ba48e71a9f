"""The live probes, in one call."""

from __future__ import annotations

from typing import Any

# A container is sent this module's code, and starts at _context.
from .._base import compile_once as _compile_once  # noqa: F401  # pylint: disable=unused-import
from .._components.ssh_mesh.logins import try_logins
from .._facts.busy import read_busy
from .._probes.peers import probe_peers
from .._probes.verbs import probe_verbs
from .._receipts.deferred import note_waiting
from .._runtime import context as _context  # noqa: F401  # pylint: disable=unused-import
from .._runtime.container import Container


def verify(
    peers: dict[str, Any] | None,
    verbs: bool,
    logins: dict[str, Any] | None,
    container: list[str] | None,
    allow_busy: bool,
    timeout: int,
    waiting: dict[str, Any] | None = None,
) -> dict[str, Any]:
    if waiting:
        note_waiting(**waiting)
    probes: dict[str, Any] = {"busy": read_busy(timeout)}
    if peers is not None:
        idle = allow_busy or probes["busy"]["state"] is False
        request = {"move_data": idle, "timeout": timeout, **peers}
        # In the container, since that is what its jobs get: its libraries and its devices.
        probes["peers"] = Container(*container).call(probe_peers, request) if container else probe_peers(**request)
    if verbs:
        probes["verbs"] = probe_verbs(timeout)
    if logins:
        probes["logins"] = try_logins(timeout=timeout, **logins)
    return probes
