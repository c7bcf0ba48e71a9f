"""The program that sets the clocks at each boot: a copy of `apply` and of all that it imports, with a systemd unit."""

from __future__ import annotations

import ast
import contextlib
import importlib
import inspect
import json
import os
from functools import lru_cache
from pathlib import Path
from types import ModuleType
from typing import Container, Iterator

from ..._base.files import remove, trusted_folder
from ..._runtime.changes import HEADER, Changes, system_python, unit_argument
from . import apply
from .decide import Wish

UNIT = "gpufabric-gpu-clocks.service"
_UNIT_TEXT = """[Unit]
Description=Set the GPUs' persistence mode and clocks
After=systemd-modules-load.service nvidia-persistenced.service nvidia-fabricmanager.service
Before=slurmd.service kubelet.service docker.service

[Service]
Type=oneshot
RemainAfterExit=yes
TimeoutStartSec=180
ExecStart={python} -I -S -B {folder}

[Install]
WantedBy=multi-user.target
"""
_MAIN_TEXT = """import sys

from {module} import at_boot

sys.exit(at_boot({settings!r}))
"""
_PACKAGE = "gpufabric"  # the copy's name for module_utils


def program_files(prefix: str) -> list[str]:
    return [str(_folder(prefix) / name) for name in (*_copies(), "__main__.py")]


def install_boot_program(changes: Changes, wish: Wish) -> None:
    prefix = os.path.abspath(changes.context.prefix)
    folder = _folder(prefix)
    if not changes.context.check_mode:
        trusted_folder(prefix)
    for name, source in _copies().items():
        changes.write(folder / name, source)
    settings = json.dumps({"prefix": prefix, **wish._asdict()})
    changes.write(folder / "__main__.py", HEADER + _MAIN_TEXT.format(module=_name_in_copy(apply), settings=settings))
    changes.boot_unit(UNIT, _UNIT_TEXT.format(python=system_python(), folder=unit_argument(str(folder))))
    _remove_copies(changes, folder, keep={folder / name for name in _copies()})


def remove_boot_program(changes: Changes) -> None:
    folder = _folder(changes.context.prefix)
    changes.boot_unit(UNIT, None)
    changes.write(folder / "__main__.py", None)
    _remove_copies(changes, folder, keep=())


def _folder(prefix: str) -> Path:
    return Path(prefix, "libexec", "gpu_clocks")


def _remove_copies(changes: Changes, folder: Path, keep: Container[Path]) -> None:
    """By what is there, since another release copied other files."""
    package = folder / _PACKAGE
    files = (path for path in package.rglob("*") if not path.is_dir() and path.parent.name != "__pycache__")
    for path in sorted(files):
        if path not in keep and changes.note(path, f"{path}\n", ""):
            remove(path)
    if not changes.context.check_mode:
        for cache in [folder / "__pycache__", *package.rglob("__pycache__")]:
            remove(cache)
        for path in [*sorted(package.rglob("*"), reverse=True), package, folder]:
            with contextlib.suppress(OSError):  # only an empty folder goes
                path.rmdir()


@lru_cache(maxsize=None)
def _copies() -> dict[str, str]:
    """Each file's source, by its path in the program's folder."""
    copies, unread = {}, [apply]
    while unread:
        module = unread.pop()
        path = _name_in_copy(module).replace(".", "/") + ".py"
        if path not in copies:
            copies[path] = inspect.getsource(module)
            unread += _own_imports(module, copies[path])
    return dict(sorted(copies.items()))


def _name_in_copy(module: ModuleType) -> str:
    return f"{_PACKAGE}.{module.__name__.rpartition('.module_utils.')[2]}"


def _own_imports(module: ModuleType, source: str) -> Iterator[ModuleType]:
    """Ours are the relative ones. Our packages are empty, so what is imported from a package is a module."""
    for statement in ast.parse(source).body:
        if isinstance(statement, ast.ImportFrom) and statement.level:
            origin = importlib.import_module("." * statement.level + (statement.module or ""), module.__package__)
            if hasattr(origin, "__path__"):
                yield from (importlib.import_module(f"{origin.__name__}.{one.name}") for one in statement.names)
            else:
                yield origin
