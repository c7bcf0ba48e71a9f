"""The first release could not read the version of ROCm 7.14 and later, so its build keys there have none."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import replace

from ...module_utils._facts.records import Facts
from .._config.versions import satisfies
from .._model.node import Target


def as_first_read(target: Target) -> Iterator[Target]:
    """The node as that release saw it, if that differs."""
    toolkit = target.facts["toolkit"]
    if toolkit and toolkit["kind"] == "rocm" and toolkit["version"] and satisfies(toolkit["version"], ">=7.14"):
        facts: Facts = {**target.facts, "toolkit": {**toolkit, "version": None}}
        yield replace(target, observation={**target.observation, "facts": facts})
