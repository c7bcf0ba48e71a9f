"""Which DeepEP a node gets: the one that the settings name, or one that its vLLM or SGLang can call."""

from __future__ import annotations

import re
from dataclasses import dataclass
from pathlib import PurePath

from ....module_utils._components.deepep.consumers import (
    Consumer,
    consumers_of,
    failing_calls,
    installed_faults,
    is_grace_blackwell,
)
from ....module_utils._components.deepep.pins import Preset
from ....module_utils._components.deepep.presets import preset_named, preset_of_commit, preset_of_wheel
from ..._config.pins import pins
from ..._config.settings import SettingError
from ..._config.versions import wheel_tags
from ..._model.node import Target
from ..._model.refusals import Conflict, Provided
from ..._recipes.python_package import foreign_names
from ..._recipes.sources import Source, chosen_source, git_source, index_wheel
from .pins import deepep_pins
from .rules import check_versions

# Each of these means nothing to a wheel, or to a DeepEP that is there already.
_FOR_A_BUILD = ("repo", "patches", "edits", "cpu_timeout", "build_env", "editable")


@dataclass
class Choice:
    preset: Preset
    source: Source
    why: str = ""  # where the settings left it open

    @property
    def prebuilt(self) -> bool:
        return self.source.location["type"] == "wheel" or self.source.file_name.endswith(".whl")

    @property
    def label(self) -> str:
        return self.source.label if self.prebuilt else f"{self.preset['name']} {self.source.label}"


def named_preset(target: Target) -> Preset | None:
    """The generation that the settings tell, by name or by a wheel's version."""
    name, wheel = target.settings["deepep_preset"], _named_wheel(target)
    known = preset_of_wheel(deepep_pins(), *wheel) if wheel else None
    return known if name == "auto" or (known and known["name"] == name) else preset_named(deepep_pins(), name)


def choose(target: Target) -> Choice:
    if source := _named_source(target):
        return _as_named(target, source)
    consumers = consumers_of(deepep_pins(), target.facts)
    if preset := named_preset(target):
        return _pinned(target, preset["name"], consumers)
    if not any(target.settings[f"deepep_{name}"] for name in _FOR_A_BUILD):
        _leave_theirs_alone(target, consumers)
        if wheel := _consumers_wheel(target, consumers):
            return wheel
    return _from_source(target, consumers)


def first_choice(target: Target) -> Choice | None:
    """What gpufabric 0.1.0 built for these settings, unless a consumer cannot call that."""
    name = target.settings["deepep_preset"]
    name = _hardware_preset(target) if name == "auto" else name
    source = _named_source(target)
    if source is None:
        preset = preset_named(deepep_pins(), name)
        source = _upstream(target, preset.get("first_version", preset["version"]))
    choice = Choice(preset_named(deepep_pins(), name, source.identity), source)
    return None if choice.prebuilt or _fails(choice, consumers_of(deepep_pins(), target.facts)) else choice


def _hardware_preset(target: Target) -> str:
    return "hybrid-ep" if is_grace_blackwell(target.facts) else "v1"


def _fails(choice: Choice, consumers: list[Consumer]) -> bool:
    return any(failing_calls(consumers, choice.preset.get("lacks", ())))


def _upstream(target: Target, revision: str) -> Source:
    return git_source(target, "deepep", pins("deepep")["repo"], revision)


def _named_wheel(target: Target) -> tuple[str, str] | None:
    """Its project and version."""
    settings = target.settings
    address = settings["deepep_url"] or settings["deepep_src"] or settings["deepep_remote_src"] or ""
    file_name = PurePath(address.partition("?")[0]).name
    if file_name.endswith(".whl"):
        project, _equals, version = wheel_tags(file_name)[0].partition("==")
        return project, version
    requirement = re.sub(r"\s", "", settings["deepep_wheel"] or "").lower().replace("_", "-")
    match = re.fullmatch(r"([a-z0-9.-]+)==(\d[a-z0-9.+]*)", requirement)
    if requirement and not match:
        raise SettingError(
            "deepep_wheel must look like sgl-deep-ep==0.1.2.post1; give a file with deepep_url or deepep_src"
        )
    return (match[1], match[2]) if match else None


def _named_source(target: Target) -> Source | None:
    if source := chosen_source(target, "deepep"):
        return source
    if wheel := _named_wheel(target):
        return index_wheel(target, *wheel)
    return _upstream(target, target.settings["deepep_version"]) if target.settings["deepep_version"] else None


def _as_named(target: Target, source: Source) -> Choice:
    preset = (
        named_preset(target)
        or preset_of_commit(deepep_pins(), source.identity)
        or preset_named(deepep_pins(), _hardware_preset(target))
    )
    return Choice({**preset, **deepep_pins()["commits"].get(source.identity, {})}, source)


def _pinned(target: Target, name: str, consumers: list[Consumer]) -> Choice:
    preset = preset_named(deepep_pins(), name)
    # Patches that name no commit were written for the one that was the default when they were.
    if "first_version" in preset and _is_patched(target):
        first = Choice(
            preset_named(deepep_pins(), name, preset["first_version"]), _upstream(target, preset["first_version"])
        )
        if not _fails(first, consumers) and not _obstacle(target, first):
            first.why = "patches and edits go to the first default commit unless deepep_version names another"
            return first
    return Choice(preset_named(deepep_pins(), name, preset["version"]), _upstream(target, preset["version"]))


def _is_patched(target: Target) -> bool:
    return bool(target.settings["deepep_patches"] or target.settings["deepep_edits"])


def _obstacle(target: Target, choice: Choice) -> str:
    if "nccl" in choice.preset and not target.require_python()["nccl"]:
        return f"DeepEP {choice.preset['name']} needs torch's NCCL wheel, and the environment has none"
    try:
        check_versions(target, choice.preset, choice.source)
    except Conflict as conflict:
        return str(conflict)
    return ""


def _leave_theirs_alone(target: Target, consumers: list[Consumer]) -> None:
    python = target.require_python()
    theirs = foreign_names(target, pins("deepep")["distributions"])
    if not (consumers and theirs and python.get("deepep")) or target.settings["deepep_replace"]:
        return
    package = python["packages"][theirs[0]]
    title = f"{theirs[0]} {package['version']}"
    if fault := next(installed_faults(deepep_pins(), target.facts), None):
        remedy = "Set deepep_replace=true to replace it, or gpufabric_skip=deepep to keep it."
        raise Conflict("foreign_install", f"the environment has {title}, but {fault}", package["location"], remedy)
    raise Provided(f"the environment has its own {title}, which {_names(consumers)} can call")


def _consumers_wheel(target: Target, consumers: list[Consumer]) -> Choice | None:
    for consumer in consumers:
        project, specifier = consumer.wheel or ("", "")
        version = specifier.removeprefix("==")
        if preset := preset_of_wheel(deepep_pins(), project, version):
            choice = Choice(preset, index_wheel(target, project, version), f"{consumer.title} requires this wheel")
            if not _fails(choice, consumers):
                return choice
    return None


def _from_source(target: Target, consumers: list[Consumer]) -> Choice:
    """The first that goes with the node's libraries. V1 is the last, since it goes with the most."""
    wishes = {name: f"{consumer.title} can use this generation" for consumer in consumers for name in consumer.prefers}
    if _is_patched(target):
        wishes = {}
    # Nothing says that hybrid-ep, a side branch, takes enable_shrink.
    if is_grace_blackwell(target.facts) and not any(failing_calls(consumers, ["enable_shrink"])):
        wishes["hybrid-ep"] = "it is made for Grace Blackwell"
    obstacles = []
    for name, why in wishes.items():
        choice = _pinned(target, name, consumers)
        obstacles.append(_obstacle(target, choice))
        if not obstacles[-1]:
            return Choice(choice.preset, choice.source, why)
    choice = _pinned(target, "v1", consumers)
    callers = f"{_names(consumers)} can call it" if consumers else "the environment has neither vLLM nor SGLang"
    why = f"{callers}, and it works with NVSHMEM {target.steps['nvshmem'].version}"
    return Choice(choice.preset, choice.source, choice.why or (f"{why}, while {obstacles[0]}" if obstacles else why))


def _names(consumers: list[Consumer]) -> str:
    return " and ".join(consumer.title for consumer in consumers)
