"""Every action starts here, so this is where nearly all of the controller's code is imported."""

from __future__ import annotations

from .bytecode import bytecode_kept
from .collector import collector_paused

with bytecode_kept(), collector_paused():
    from . import proving as _proving  # noqa: F401  # pylint: disable=unused-import
