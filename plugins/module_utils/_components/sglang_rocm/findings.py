"""The findings about SGLang on ROCm."""

from __future__ import annotations

from ..._checks.entry import by_id, failure

ENTRIES = by_id(
    failure(
        "install_shadowed",
        "another SGLang is imported in place of the new one",
        "Uninstall the one in the evidence, or take its folder out of PYTHONPATH.",
    ),
)
