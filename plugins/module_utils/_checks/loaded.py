"""Checks of what the target Python loads in a login of the job's user."""

from __future__ import annotations

import os
from typing import Iterator

from .._observation.records import Loaded
from .checklist import Checklist
from .subject import Subject

CHECKS: Checklist[None] = Checklist()


def _loaded(node: Subject) -> Loaded | None:
    return node.probes.get("loaded") if node.probes else None


@CHECKS.check(
    "load_failed",
    "error",
    "torch or a component does not import for the job's user",
    "Undo the change that the evidence names: reinstall that package, or take that line out of the login's files.",
    hides=("library_shadowed",),
)
def _load_failed(node: Subject) -> Iterator[str]:
    if (loaded := _loaded(node)) and loaded["errors"]:
        yield from (f"import {name} as {loaded['user']}: {error}" for name, error in loaded["errors"].items())
        yield from loaded["changes"]


@CHECKS.check(
    "import_shadowed",
    "error",
    "jobs import another copy of a component than the one that gpufabric installed",
    "Remove that copy, or what puts it first.",
    hides=("load_failed",),
)
def _import_shadowed(node: Subject) -> Iterator[str]:
    if loaded := _loaded(node):
        yield from (f"{name} comes from {other}" for name, other in loaded["shadowed"].items())


@CHECKS.check(
    "library_shadowed",
    "warning",
    "jobs load another NCCL or NVSHMEM than the environment's",
    "Take it out of LD_PRELOAD, LD_LIBRARY_PATH or /etc/ld.so.preload. If you put it there on purpose, waive this.",
)
def _library_shadowed(node: Subject) -> Iterator[str]:
    loaded, python = _loaded(node), node.facts["python"]
    if not loaded or not python:
        return
    wheels = {"libnccl.so": python["nccl"], "libnvshmem_host.so": python["nvshmem"]}
    for path in loaded["libraries"]:
        wheel = next((wheel for start, wheel in wheels.items() if os.path.basename(path).startswith(start)), None)
        if (
            wheel
            and f"/nvidia/{os.path.basename(wheel['path'])}/lib/" not in path
            and not path.startswith(loaded["own"])
        ):
            yield f"{path} is loaded, and the environment's is in {wheel['path']}"


@CHECKS.check(
    "load_unknown",
    "warning",
    "it could not be told whether torch and the components import",
    "Log in as that user and import torch. A profile must not wait for input, or start another shell in a script.",
)
def _load_unknown(node: Subject) -> Iterator[str]:
    if (loaded := _loaded(node)) and loaded["unknown"]:
        yield f"as {loaded['user']}: {loaded['unknown']}"
