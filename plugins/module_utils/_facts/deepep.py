"""What an installed DeepEP was built for, and what it offers. It is read, and never loaded."""

from __future__ import annotations

import ast
import os
from pathlib import Path

from .._base.elf import NVSHMEM_LIBRARY, read_library
from .._base.sysroot import Sysroot, first_match
from .records import DeepEp, LinkedNvshmem

_VERSION_HEADERS = ("non_abi/nvshmem_version.h", "nvshmem_version.h")


def read_extension(path: str, package: str) -> DeepEp:
    """package is the folder of deep_ep. Raises Problem or OSError."""
    library = read_library(Path(path))
    folders = [folder.replace("$ORIGIN", os.path.dirname(path)) for folder in library.search_path]
    return {
        "extension": path,
        "generation": 1 if os.path.basename(path).startswith("deep_ep_cpp") else 2,
        "cubins": sorted(library.cubins),
        "ptx": sorted(library.ptx),
        "interface": _interface(Path(package)),
        "links_nvshmem": NVSHMEM_LIBRARY in library.needed,
        "nvshmem": _linked_nvshmem(Sysroot(), folders) if NVSHMEM_LIBRARY in library.needed else None,
    }


def _interface(package: Path) -> list[str] | None:
    """The names that the package imports, and the parameters of its Buffer. None where its text does not tell."""
    try:
        exported = ast.walk(ast.parse((package / "__init__.py").read_bytes()))
        imports = [(node, alias) for node in exported if isinstance(node, ast.ImportFrom) for alias in node.names]
        names = {alias.asname or alias.name for _node, alias in imports}
        module = next((node.module or "" for node, alias in imports if alias.name == "Buffer"), None)
        if module is not None:
            names |= _buffer_parameters(package / f"{module.replace('.', '/')}.py")
    except (OSError, SyntaxError, ValueError):  # also a syntax that is newer than the node's own Python
        return None
    return None if "*" in names else sorted(names)


def _buffer_parameters(file: Path) -> set[str]:
    classes = (node for node in ast.parse(file.read_bytes()).body if isinstance(node, ast.ClassDef))
    for method in (method for found in classes if found.name == "Buffer" for method in found.body):
        if isinstance(method, ast.FunctionDef) and method.name == "__init__" and not method.args.kwarg:
            return {argument.arg for argument in (*method.args.args[1:], *method.args.kwonlyargs)}
    return {"*"}


def _linked_nvshmem(root: Sysroot, folders: list[str]) -> LinkedNvshmem | None:
    """DeepEP's build puts the NVSHMEM that it compiled against on the extension's search path."""
    folder = next((folder for folder in folders if root.exists(f"{folder}/{NVSHMEM_LIBRARY}")), None)
    if folder is None:
        return None
    header = "\n".join(root.text(f"{folder}/../include/{name}") or "" for name in _VERSION_HEADERS)
    parts = [
        first_match(rf"^#define NVSHMEM_VENDOR_{p}_VERSION (\d{{1,9}})\b", header) for p in ("MAJOR", "MINOR", "PATCH")
    ]
    named = first_match(r"\.so\.(\d{1,9}\.\d{1,9}\.\d{1,9})$", root.real(f"{folder}/{NVSHMEM_LIBRARY}"))
    return {
        "path": os.path.normpath(folder),
        "version": named or (".".join(filter(None, parts)) if all(parts) else None),
    }
