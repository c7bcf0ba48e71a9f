"""Ask an environment's own interpreter what is installed in it."""

from __future__ import annotations

import contextlib
import inspect
import json
from typing import TYPE_CHECKING, Any

from .._base.problem import Problem
from .._base.process import run

if TYPE_CHECKING:
    from .list_probe import Installed
    from .records import Runnable


def installed_packages(python: Runnable) -> dict[str, Installed]:
    from . import list_probe  # only here, since its importlib.metadata is slow to load

    return ask_for_packages(python["executable"], inspect.getsource(list_probe), uid=python["uid"])


def ask_for_packages(python: str, program: str, *arguments: str, uid: int | None = None) -> Any:
    """The JSON value that program prints last."""
    outcome = run([python, "-B", "-I", "-", *arguments], stdin=program, uid=uid, timeout=300)
    if outcome.rc == 0:
        with contextlib.suppress(ValueError):
            return json.loads(outcome.stdout.rstrip().rpartition("\n")[2])
    remedy = f"Run `{python} -m pip list` as the environment's owner, and reinstall the package that it fails on."
    raise Problem("python_install_failed", "the environment's packages cannot be listed", outcome.last_line, remedy)
