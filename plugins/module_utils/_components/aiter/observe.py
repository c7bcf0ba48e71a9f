"""Whether there is anything to see of AITER. Every node is asked, and compiles what this imports."""

from __future__ import annotations

from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from ..._facts.observer import Place
    from .state import Observed


def observe(
    place: Place, dockerfile: str | None, scripts: list[str], folders: list[str], rocm_home: str | None
) -> Observed:
    """Runs where the target Python is."""
    python = place.facts["python"]
    if not python or not python["torch"] or not python["torch"]["hip"]:
        return None
    from .state import Request, read_state

    asked = Request(dockerfile=dockerfile, scripts=scripts, folders=folders, rocm_home=rocm_home)
    return read_state(place.home, python, asked)
