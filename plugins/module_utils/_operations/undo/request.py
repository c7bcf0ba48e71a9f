"""Run a request that needs nothing from outside the node."""

from __future__ import annotations

import json
import os
from typing import Any, Callable

from ..._base.problem import Problem, explained_os_errors
from ..._runtime.context import Context


def answer(work: Callable[[Context, dict[str, Any]], dict[str, Any]], request: dict[str, Any], check: bool) -> str:
    """As a bundle that holds nothing, so that neither the package manager nor uv turns to the network."""
    context = Context({**request["context"], "bundle": "none"}, check or request.get("preview", False))
    os.umask(0o022)
    try:
        with explained_os_errors():
            return json.dumps(work(context, request))
    except Problem as problem:
        return json.dumps({"finding": problem.finding.record()})
