"""Runs in the target Python, in a login of the job's user. It imports only if its fingerprint has moved.

The fingerprint has all that decides what an import loads: the variables, the search paths, the packages' records, and
every file that the last import loaded.
"""

from __future__ import annotations

import contextlib
import glob
import importlib
import importlib.util
import json
import os
import re
import sys

TYPE_CHECKING = False  # typing is slow to import, and every run starts this program
if TYPE_CHECKING:
    from typing import Any, Dict

    Fingerprint = Dict[str, Dict[str, str]]  # under variables, packages, origins, folders and files

MARK = "gpufabric-loaded "
VARIABLES = re.compile(r"LD_(PRELOAD|LIBRARY_PATH|AUDIT)|PYTHON(PATH|HOME|USERBASE|NOUSERSITE)|CUDA_HOME|ROCM_PATH")
LIBRARIES = re.compile(r"lib(nccl|rccl|nvshmem_host|cudart|amdhip64|stdc\+\+)\.so")
_LOADER_FILES = ("/etc/ld.so.cache", "/etc/ld.so.preload")


def _state(path: str) -> str:
    try:
        status = os.stat(path)
    except OSError:
        return ""
    return f"{status.st_size} {status.st_mtime_ns} {status.st_mode:o} {status.st_uid}"


def _origin(module: str) -> str:
    with contextlib.suppress(ImportError, ValueError):
        if spec := importlib.util.find_spec(module):
            return spec.origin or next(iter(spec.submodule_search_locations or ()), "")
    return ""


def _listed(pattern: str) -> list[str]:
    return sorted(path for folder in sys.path for path in glob.glob(f"{glob.escape(folder)}/{pattern}"))


def surroundings(modules: list[str]) -> Fingerprint:
    """Taken before any import, since one may change the variables and the search path."""
    records = (os.path.basename(path).rpartition(".")[0].partition("-") for path in _listed("*.dist-info"))
    folders = [*sys.path, *os.environ.get("LD_LIBRARY_PATH", "").split(":")]
    return {
        "variables": {name: value for name, value in os.environ.items() if VARIABLES.fullmatch(name)},
        "packages": {name.replace("_", "-").lower(): version for name, _dash, version in records},
        "origins": {module: _origin(module) for module in modules},
        "folders": {path: _state(path) for path in (*folders, *_LOADER_FILES, *_listed("*.pth"))},
    }


def _mapped() -> set[str]:
    with open("/proc/self/maps", encoding="utf-8", errors="replace") as maps:
        paths = {line.split(maxsplit=5)[-1].strip() for line in maps}
    return {path for path in paths if path.startswith("/") and ".so" in os.path.basename(path)}


def _loaded_files() -> set[str]:
    """A library's folder stands for the links in it."""
    sources = (getattr(module, "__dict__", {}).get("__file__") for module in list(sys.modules.values()))
    mapped = _mapped()
    return {
        *mapped,
        *map(os.path.dirname, mapped),
        *(path for path in sources if isinstance(path, str) and path[:1] == "/"),
    }


def _import(module: dict[str, Any], origin: str, gpus_are_free: bool) -> bool:
    """Returns whether it was imported whole."""
    if not origin:
        raise ModuleNotFoundError(f"there is no module {module['name']} on the search path")
    if not module["needs_gpu"] or (gpus_are_free and sys.modules["torch"].cuda.is_available()):
        importlib.import_module(module["name"])
        return True
    import ctypes  # only here, since most runs import nothing

    home = glob.escape(os.path.dirname(os.path.dirname(origin)))
    for path in (path for pattern in module["extensions"] for path in glob.glob(f"{home}/{pattern}")):
        ctypes.CDLL(path, os.RTLD_NOW)
    return False


def _say(**found: object) -> None:
    """The last line counts, so an import that crashes leaves its name."""
    print(f"\n{MARK}{json.dumps(found)}", flush=True)  # pylint: disable=ansible-bad-function


def main(request: dict[str, Any]) -> None:
    modules, last = request["modules"], request["last"] or {}
    now = surroundings([module["name"] for module in modules])
    now["files"] = {path: _state(path) for path in last.get("files", ())}
    if now == last and not request["anew"]:
        _say(unchanged=True)
        return
    errors, not_imported = {}, []
    for module in modules:
        _say(fingerprint=now, importing=module["name"])
        try:
            if not _import(module, now["origins"][module["name"]], request["gpus_are_free"]):
                not_imported.append(module["name"])
        except (Exception, SystemExit) as error:
            errors[module["name"]] = f"{type(error).__name__}: {' '.join(str(error).split())}"[:600]
            if module is modules[0]:  # the others need torch
                break
    if not errors:
        now["files"] = {path: _state(path) for path in _loaded_files()}
    libraries = sorted(path for path in _mapped() if LIBRARIES.match(os.path.basename(path)))
    _say(fingerprint=now, errors=errors, not_imported=not_imported, libraries=libraries)
