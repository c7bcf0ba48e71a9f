"""Ansible compiles a collection's helpers anew in every run. This has Python load ours, and keep their bytecode."""

from __future__ import annotations

import os
import sys
from collections.abc import Sequence
from importlib.machinery import ModuleSpec
from importlib.util import spec_from_file_location

_PLUGINS = __name__.rpartition(".")[0]
_HELPERS = (f"{_PLUGINS}.plugin_utils._", f"{_PLUGINS}.module_utils._")


class _HelperFinder:
    """Packages stay with Ansible's loader, through which it reads the sources that it sends to a node."""

    def find_spec(self, name: str, path: Sequence[str] | None, target: object = None) -> ModuleSpec | None:
        if not (path and name.startswith(_HELPERS)):
            return None
        file = os.path.join(path[0], f"{name.rpartition('.')[2]}.py")
        return spec_from_file_location(name, file) if os.path.isfile(file) else None


sys.meta_path.insert(0, _HelperFinder())
