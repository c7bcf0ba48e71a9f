"""Ansible's loader compiles a collection's files anew in each run, which is a tenth of a short run's time."""

from __future__ import annotations

import os
import sys
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from importlib.machinery import ModuleSpec
from importlib.util import spec_from_file_location

_PLUGINS = __name__.rsplit(".", 3)[0]
_OURS = (f"{_PLUGINS}.plugin_utils._", f"{_PLUGINS}.module_utils._")


class _OwnFiles:
    def find_spec(self, name: str, path: Sequence[str] | None, target: object = None) -> ModuleSpec | None:
        if not name.startswith(_OURS) or not path:
            return None
        stem = os.path.join(path[0], name.rpartition(".")[2])
        file = next(filter(os.path.isfile, (f"{stem}.py", f"{stem}/__init__.py")), None)
        return spec_from_file_location(name, file) if file else None


@contextmanager
def bytecode_kept() -> Iterator[None]:
    """Meanwhile Python's own loader imports our files, and so uses __pycache__. No other import is affected."""
    sys.meta_path.insert(0, finder := _OwnFiles())
    try:
        yield
    finally:
        sys.meta_path.remove(finder)
