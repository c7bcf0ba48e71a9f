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
from ..._model.component import Conflict, Node, Provided
from ..._recipes.python_package import foreign_names
from ..._recipes.sources import Source, chosen_source, git_source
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


def named_preset(node: Node) -> Preset | None:
    """The generation that the settings tell, by name or by a wheel's version."""
    name, wheel = node.settings["deepep_preset"], _named_wheel(node)
    known = preset_of_wheel(deepep_pins(), *wheel) if wheel else None
    return known if name == "auto" or (known and known["name"] == name) else preset_named(deepep_pins(), name)


def choose(node: Node) -> Choice:
    if source := _named_source(node):
        return _as_named(node, source)
    consumers = consumers_of(deepep_pins(), node.facts)
    if preset := named_preset(node):
        return _pinned(node, preset["name"], consumers)
    if not any(node.settings[f"deepep_{name}"] for name in _FOR_A_BUILD):
        _leave_theirs_alone(node, consumers)
        if wheel := _consumers_wheel(node, consumers):
            return wheel
    return _from_source(node, consumers)


def first_choice(node: Node) -> Choice | None:
    """What gpufabric 0.1.0 built for these settings, unless a consumer cannot call that."""
    name = node.settings["deepep_preset"]
    name = _hardware_preset(node) if name == "auto" else name
    source = _named_source(node)
    if source is None:
        preset = preset_named(deepep_pins(), name)
        source = _upstream(node, preset.get("first_version", preset["version"]))
    choice = Choice(preset_named(deepep_pins(), name, source.identity), source)
    return None if choice.prebuilt or _fails(choice, consumers_of(deepep_pins(), node.facts)) else choice


def _hardware_preset(node: Node) -> str:
    return "hybrid-ep" if is_grace_blackwell(node.facts) else "v1"


def _fails(choice: Choice, consumers: list[Consumer]) -> bool:
    return any(failing_calls(consumers, choice.preset.get("lacks", ())))


def _upstream(node: Node, revision: str) -> Source:
    return git_source(node, "deepep", pins("deepep")["repo"], revision)


def _named_wheel(node: Node) -> tuple[str, str] | None:
    """Its project and version."""
    settings = node.settings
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


def _named_source(node: Node) -> Source | None:
    if source := chosen_source(node, "deepep"):
        return source
    if wheel := _named_wheel(node):
        return _index_wheel(node, *wheel)
    return _upstream(node, node.settings["deepep_version"]) if node.settings["deepep_version"] else None


def _index_wheel(node: Node, project: str, version: str) -> Source:
    tags, requirement = [f"-{node.target_python['abi']}-", node.facts["os"]["machine"]], f"{project}=={version}"
    location = {"type": "wheel", "project": project, "version": version, "tags": tags}
    return Source(location, " ".join([requirement, *tags]), requirement)


def _as_named(node: Node, source: Source) -> Choice:
    preset = (
        named_preset(node)
        or preset_of_commit(deepep_pins(), source.identity)
        or preset_named(deepep_pins(), _hardware_preset(node))
    )
    return Choice({**preset, **deepep_pins()["commits"].get(source.identity, {})}, source)


def _pinned(node: Node, name: str, consumers: list[Consumer]) -> Choice:
    preset = preset_named(deepep_pins(), name)
    # Patches that name no commit were written for the one that was the default when they were.
    if "first_version" in preset and _is_patched(node):
        first = Choice(
            preset_named(deepep_pins(), name, preset["first_version"]), _upstream(node, preset["first_version"])
        )
        if not _fails(first, consumers) and not _obstacle(node, first):
            first.why = "patches and edits go to the first default commit unless deepep_version names another"
            return first
    return Choice(preset_named(deepep_pins(), name, preset["version"]), _upstream(node, preset["version"]))


def _is_patched(node: Node) -> bool:
    return bool(node.settings["deepep_patches"] or node.settings["deepep_edits"])


def _obstacle(node: Node, choice: Choice) -> str:
    if "nccl" in choice.preset and not node.target_python["nccl"]:
        return f"DeepEP {choice.preset['name']} needs torch's NCCL wheel, and the environment has none"
    try:
        check_versions(node, choice.preset, choice.source)
    except Conflict as conflict:
        return str(conflict)
    return ""


def _leave_theirs_alone(node: Node, consumers: list[Consumer]) -> None:
    python = node.target_python
    theirs = foreign_names(node, pins("deepep")["distributions"])
    if not (consumers and theirs and python.get("deepep")) or node.settings["deepep_replace"]:
        return
    package = python["packages"][theirs[0]]
    title = f"{theirs[0]} {package['version']}"
    if fault := next(installed_faults(deepep_pins(), node.facts), None):
        remedy = "Set deepep_replace=true to replace it, or gpufabric_skip=deepep to keep it."
        raise Conflict("foreign_install", f"the environment has {title}, but {fault}", package["location"], remedy)
    raise Provided(f"the environment has its own {title}, which {_names(consumers)} can call")


def _consumers_wheel(node: Node, consumers: list[Consumer]) -> Choice | None:
    for consumer in consumers:
        project, specifier = consumer.wheel or ("", "")
        version = specifier.removeprefix("==")
        if preset := preset_of_wheel(deepep_pins(), project, version):
            choice = Choice(preset, _index_wheel(node, project, version), f"{consumer.title} requires this wheel")
            if not _fails(choice, consumers):
                return choice
    return None


def _from_source(node: Node, consumers: list[Consumer]) -> Choice:
    """The first that goes with the node's libraries. V1 is the last, since it goes with the most."""
    wishes = {name: f"{consumer.title} can use this generation" for consumer in consumers for name in consumer.prefers}
    if _is_patched(node):
        wishes = {}
    # Nothing says that hybrid-ep, a side branch, takes enable_shrink.
    if is_grace_blackwell(node.facts) and not any(failing_calls(consumers, ["enable_shrink"])):
        wishes["hybrid-ep"] = "it is made for Grace Blackwell"
    obstacles = []
    for name, why in wishes.items():
        choice = _pinned(node, name, consumers)
        obstacles.append(_obstacle(node, choice))
        if not obstacles[-1]:
            return Choice(choice.preset, choice.source, why)
    choice = _pinned(node, "v1", consumers)
    callers = f"{_names(consumers)} can call it" if consumers else "the environment has neither vLLM nor SGLang"
    why = f"{callers}, and it works with NVSHMEM {node.steps['nvshmem'].version}"
    return Choice(choice.preset, choice.source, choice.why or (f"{why}, while {obstacles[0]}" if obstacles else why))


def _names(consumers: list[Consumer]) -> str:
    return " and ".join(consumer.title for consumer in consumers)
