"""The live probes, in one call. A node compiles all that is imported, so what few runs need is imported late."""

from __future__ import annotations

from typing import TYPE_CHECKING, Any, Callable, TypeVar

from .._base import compile_once as _compile_once  # noqa: F401  # pylint: disable=unused-import
from .._components.probes import NOTES, PROBES
from .._facts.busy import read_busy
from .._probes.peers import probe_peers
from .._receipts.deferred import note_waiting
from .._receipts.hardware import remember_hardware
from .._receipts.proofs import keep_proofs
from .load.login import load

if TYPE_CHECKING:
    from .._observation.records import Probes
    from .outlook import Question

_Answer = TypeVar("_Answer")


def verify(
    peers: dict[str, Any] | None,
    components: dict[str, dict[str, object]],
    container: list[str] | None,
    allow_busy: bool,
    timeout: int,
    waiting: dict[str, Any] | None = None,
    keep: dict[str, Any] | None = None,
    remember: dict[str, Any] | None = None,
    imports: dict[str, Any] | None = None,
    applied: dict[str, Any] | None = None,
    notes: dict[str, dict[str, object]] | None = None,
    questions: dict[str, Question] | None = None,
    environments: dict[str, dict[str, Any]] | None = None,
) -> Probes:
    """Each of environments has the same arguments."""
    for name, note in (notes or {}).items():
        NOTES[name](timeout=timeout, **note)
    if applied:
        from .._receipts.applied import remember_applied

        remember_applied(**applied)
    if remember:
        remember_hardware(**remember)
    if keep:
        keep_proofs(**keep)
    if waiting:
        note_waiting(**waiting)
    probes: Probes = {"busy": read_busy(timeout), "components": {}}
    idle = allow_busy or probes["busy"]["state"] is False
    if imports:
        probes["loaded"] = _call(container, load, {**imports, "idle": idle, "login": not container})
    if peers is not None:
        probes["peers"] = _call(container, probe_peers, {"move_data": idle, "timeout": timeout, **peers})
    probes["components"] = {name: PROBES[name](timeout=timeout, **asked) for name, asked in components.items()}
    if questions:
        from .outlook import outlooks

        probes["outlooks"] = outlooks(questions, container, timeout)
    if environments:
        probes["environments"] = {name: verify(**request) for name, request in environments.items()}
    return probes


def _call(container: list[str] | None, probe: Callable[..., _Answer], request: dict[str, object]) -> _Answer:
    """In the container, since that is what its jobs get: its libraries and its devices."""
    if not container:
        return probe(**request)
    from .._runtime.container import Container

    return Container(*container).call(probe, request)
