"""Find a component's remover: its own, or the one for its kind of install."""

from __future__ import annotations

from typing import Mapping

from ..._components.removers import REMOVERS
from ..._receipts.records import Generation, Kind
from ..._undo.remover import BY_KIND, Remover
from .records import Traits


def remover_for(name: str, receipt: Generation | None, traits: Mapping[str, Traits]) -> Remover:
    """The receipt knows best how it was installed. This release may not know the component at all."""
    kind: Kind = traits[name]["install"] if name in traits else "files"
    return REMOVERS.get(name, BY_KIND[receipt.get("kind", kind) if receipt else kind])(name)
