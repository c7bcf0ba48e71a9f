"""DeepEP's pins.yml, as a record."""

from __future__ import annotations

from functools import cache

from ....module_utils._components.deepep.pins import Pins
from ..._config.pins import pins
from ..._model.validation import validated


@cache
def deepep_pins() -> Pins:
    return validated(Pins, pins("deepep"))
