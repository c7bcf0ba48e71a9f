"""Run a request that needs nothing from outside the node."""

from __future__ import annotations

import json
import os
from typing import Callable, TypeVar

from ..._base.problem import Problem, explained_os_errors
from ..._runtime.context import Context
from .records import LocalRequest

_Request = TypeVar("_Request", bound=LocalRequest)


def answer(work: Callable[[Context, _Request], object], request: _Request, check: bool) -> str:
    """As a bundle that holds nothing, so that neither the package manager nor uv turns to the network."""
    context = Context({**request["context"], "bundle": "none"}, check or bool(request.get("preview")))
    os.umask(0o022)
    try:
        with explained_os_errors():
            return json.dumps(work(context, request))
    except Problem as problem:
        return json.dumps({"finding": problem.finding.record()})
