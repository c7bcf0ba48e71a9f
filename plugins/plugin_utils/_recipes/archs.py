"""The CUDA archs to build for."""

from __future__ import annotations

import re
from functools import cache

from ...module_utils._facts.records import Toolkit, Torch
from .._config.pins import common_pins
from .._config.settings import SettingError, words
from .._config.versions import satisfies, version_numbers
from .._model.node import Target
from .._model.refusals import Conflict
from .toolchain import toolkit_version

_ARCH = re.compile(r"(?:sm_?)?(\d{1,2})\.?(\d)(a|f)?(\+ptx)?")


@cache
def normalize(word: str) -> str:
    """sm_90a, 90a and 9.0a all give torch's form, 9.0a."""
    match = _ARCH.fullmatch(word)
    if not match:
        raise SettingError(f"gpufabric_archs has {word!r}: give auto, portable, or archs such as 9.0 and 10.0")
    return f"{match[1]}.{match[2]}{match[3] or ''}{'+PTX' if match[4] else ''}"


def archs_in(text: str) -> list[str]:
    """The words of a node's text that are archs."""
    return [normalize(word) for word in text.split() if _ARCH.fullmatch(word)]


@cache
def number(arch: str) -> str:
    """9.0a+PTX gives 9.0."""
    return arch.removesuffix("+PTX").rstrip("af")


def hardware_archs(target: Target) -> list[str]:
    kinds = {gpu["arch"] or "" for gpu in target.facts["gpus"]}
    return _ordered({arch for kind in kinds for arch in archs_in(kind)})


def runs_on(built: str, gpu: str) -> bool:
    """Machine code runs on later minors of its major, unless it is an `a` form; PTX runs on anything later."""
    code, card = version_numbers(number(built)), version_numbers(number(gpu))
    if built.removesuffix("+PTX").endswith("a"):
        return code == card
    return code <= card and (code[0] == card[0] or built.endswith("+PTX"))


def build_archs(target: Target, torch: Torch | None, for_environment: bool = True) -> list[str]:
    """The list from the setting or the GPUs, checked against the node's toolkit and the given torch."""
    toolkit, present, wanted = (
        target.require_toolkit(),
        hardware_archs(target),
        words(target.settings["gpufabric_archs"]),
    )
    if target.sharing and for_environment:
        present = _ordered(target.sharing.archs)
    if wanted == ["portable"]:
        archs = [arch for arch in common_pins("cuda")["portable_archs"] if _toolkit_accepts(toolkit, arch)]
    else:
        archs = present if wanted == ["auto"] else _ordered({normalize(word) for word in wanted})
    if not archs:
        raise Conflict("archs_unknown", "there is no GPU arch to build for", "", "Set gpufabric_archs, such as 9.0.")
    for arch in archs:
        if not _toolkit_accepts(toolkit, arch):
            summary = f"CUDA {toolkit['version']} cannot compile for arch {arch}"
            raise Conflict("arch_unsupported", summary, toolkit["home"], "Set gpufabric_cuda_home to one that can.")
        if torch and torch["archs"] and arch.removesuffix("+PTX") not in torch["archs"]:
            summary, evidence = f"torch {torch['version']} cannot build for arch {arch}", " ".join(torch["archs"])
            raise Conflict("arch_unsupported", summary, f"it accepts {evidence}", "Use a newer torch.")
    for gpu in present:
        if not any(runs_on(arch, gpu) for arch in archs):
            summary = f"code for {';'.join(archs)} does not run on this node's arch {gpu}"
            raise Conflict("arch_unsupported", summary, "", "Add it to gpufabric_archs, or set that to auto.")
    return archs


def _toolkit_accepts(toolkit: Toolkit, arch: str) -> bool:
    if toolkit["archs"]:
        return f"sm_{number(arch).replace('.', '')}" in toolkit["archs"]
    return satisfies(toolkit_version(toolkit), common_pins("cuda")["toolkits_for_arch"].get(number(arch), ""))


def _ordered(archs: set[str]) -> list[str]:
    return sorted(archs, key=lambda arch: (version_numbers(number(arch)), arch))
