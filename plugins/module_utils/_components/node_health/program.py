"""gpufabric-health as one file: the very code that Ansible has sent for this module, as a Python zip application."""

from __future__ import annotations

import importlib.util
import io
import json
import marshal
import sys
import zipfile
from pathlib import Path
from typing import Mapping

from .places import SETTINGS

_MAIN = """import sys

from {module} import main

sys.exit(main(sys.argv[1:], __loader__.get_data("{settings}")))
"""
# Bytecode that is used with no look at its source; see PEP 552. Another Python passes it over.
_UNCHECKED = importlib.util.MAGIC_NUMBER + (1).to_bytes(4, "little") + bytes(8)


def sources(main_module: str, settings: Mapping[str, object]) -> dict[str, bytes]:
    with zipfile.ZipFile(getattr(sys.modules[__name__].__loader__, "archive", "")) as payload:
        found = {name: payload.read(name) for name in payload.namelist() if "/" in name}  # only its packages
    found["__main__.py"] = _MAIN.format(module=main_module, settings=SETTINGS).encode()
    found[SETTINGS] = json.dumps(settings, indent=1, sort_keys=True).encode()
    return found


def build(first_line: bytes, files: Mapping[str, bytes]) -> bytes:
    """With bytecode, since compiling would take most of a check's time."""
    program = io.BytesIO(first_line)
    with zipfile.ZipFile(program, "a") as archive:
        for name, content in sorted(files.items()):
            archive.writestr(zipfile.ZipInfo(name), content, zipfile.ZIP_DEFLATED)
            if name.endswith(".py"):
                code = compile(content, name, "exec", dont_inherit=True)
                archive.writestr(zipfile.ZipInfo(f"{name}c"), _UNCHECKED + marshal.dumps(code))
    return program.getvalue()


def installed_sources(path: Path) -> dict[str, bytes]:
    """Empty if any part is damaged."""
    try:
        with zipfile.ZipFile(path) as archive:
            files = {name: archive.read(name) for name in archive.namelist()}
    except Exception:  # zipfile and zlib each have several ways to say so
        return {}
    return {name: content for name, content in files.items() if not name.endswith(".pyc")}


def textfile_of(files: Mapping[str, bytes]) -> str | None:
    return json.loads(files.get(SETTINGS, b"{}")).get("textfile")
