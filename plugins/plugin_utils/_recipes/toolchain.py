"""The versions that plans compare. One that could not be read is refused by name."""

from __future__ import annotations

from ...module_utils._facts.records import Toolkit
from .._config.versions import major
from .._model.node import Target
from .._model.refusals import Conflict


def toolkit_version(toolkit: Toolkit) -> str:
    if not toolkit["version"]:
        setting = f"gpufabric_{toolkit['kind']}_home"
        summary, remedy = "the version of the toolkit cannot be read", f"Install it again, or set {setting} to another."
        raise Conflict("toolkit_unusable", summary, toolkit["home"], remedy)
    return toolkit["version"]


def toolkit_major(target: Target) -> int:
    return major(toolkit_version(target.require_toolkit()))


def torch_version(target: Target) -> str:
    python = target.require_python()
    if not python["torch"] or not python["torch"]["version"]:
        summary, remedy = f"{python['executable']} has no torch whose version can be read", "Install torch there again."
        raise Conflict("torch_missing", summary, python["site_packages"], remedy)
    return python["torch"]["version"]
