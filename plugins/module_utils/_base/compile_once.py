"""Importing this halves the time that a node spends compiling our later imports.

A module's code arrives as a zip of sources, and zipimport compiles each of them twice: first only to learn its file
name. Outside such a zip, as on the controller, this does nothing.
"""

from __future__ import annotations

import atexit
import gc
import os
import sys
from zipimport import zipimporter


class _SourceImporter(zipimporter):
    def get_filename(self, fullname: str) -> str:
        stem = os.path.join(self.archive, self.prefix, fullname.rpartition(".")[2])
        return f"{stem}/__init__.py" if self.is_package(fullname) else f"{stem}.py"


def _importer_for(path: str) -> zipimporter:
    if not path.startswith(_FOLDER):
        raise ImportError(path)
    return _SourceImporter(path)


_FOLDER = os.path.dirname(os.path.dirname(__file__))
if isinstance(sys.modules[__name__].__loader__, zipimporter):
    gc.set_threshold(100_000)  # compiling makes many objects, and no cycles
    atexit.register(gc.freeze)  # or Python walks them all once more, which is a tenth of a short module's time
    sys.path_hooks.insert(0, _importer_for)
    # The packages on the way here, this one among them, already have zipimport's own.
    for _path in [path for path in sys.path_importer_cache if path.startswith(_FOLDER)]:
        del sys.path_importer_cache[_path]
