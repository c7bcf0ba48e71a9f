"""Runs in a fresh target interpreter: loads a package after torch, as a job would, and says what got loaded."""

from __future__ import annotations

import ctypes
import importlib
import importlib.util
import json
import os
import sys
from typing import TypedDict


class Request(TypedDict):
    site: str
    folders: dict[str, str]  # the variables that say where an import may write
    import_needs_gpu: bool
    stubs: dict[str, str]
    libraries: list[str]
    modules: list[str]
    version_functions: dict[str, str]  # by the start of a library's file name


def _loaded(name: str) -> list[str]:
    with open("/proc/self/maps", encoding="utf-8", errors="replace") as maps:
        paths = {line.split(maxsplit=5)[-1].strip() for line in maps}
    return sorted(path for path in paths if os.path.basename(path).startswith(name))


def _version(path: str, function: str) -> str:
    parts = [ctypes.c_int() for index in range(3)]
    getattr(ctypes.CDLL(path), function)(*map(ctypes.byref, parts))
    return ".".join(str(part.value) for part in parts)


def _stand_in_for_driver(name: str, stub: str) -> None:
    """An image build has no driver, and the toolkit's stub has the same name."""
    try:
        ctypes.CDLL(name)
    except OSError:
        if os.path.exists(stub):
            ctypes.CDLL(stub, ctypes.RTLD_GLOBAL)


def _probe(request: Request) -> dict[str, dict[str, str]]:
    """For each of the version functions, the version of every loaded library that it stands for."""
    os.environ.update(request["folders"])  # only now, so that the user's own site-packages was found as in a job
    sys.path.insert(0, request["site"])
    torch = importlib.import_module("torch") if importlib.util.find_spec("torch") else None
    whole = not request["import_needs_gpu"] or bool(torch and torch.cuda.is_available())
    for name, stub in request["stubs"].items():
        _stand_in_for_driver(name, stub)
    for path in request["libraries"]:
        if ".cpython-" in path or ".abi3." in path or torch is None:
            ctypes.CDLL(path, os.RTLD_NOW)
        else:
            torch.ops.load_library(path)
    if "mpi4py.MPI" in request["modules"]:
        importlib.import_module("mpi4py").rc(initialize=False)  # load the MPI library, but start no MPI job
    for module in request["modules"] if whole else ():
        importlib.import_module(module)
    functions = request["version_functions"].items()
    return {name: {path: _version(path, function) for path in _loaded(name)} for name, function in functions}


if __name__ == "__main__":
    sys.stdout.write(f"\n{json.dumps(_probe(json.loads(sys.argv[1])))}\n")
    sys.stdout.flush()
    os._exit(0)  # the libraries' destructors are not what is being tested
