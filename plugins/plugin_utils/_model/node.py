"""A node, and its targets: the places on it that components go into."""

from __future__ import annotations

import re
from collections.abc import Mapping
from dataclasses import dataclass, field
from enum import Enum
from typing import Literal, TypeVar, cast

from ...module_utils._base.homes import home_of
from ...module_utils._facts.records import Facts, OperatingSystem, Python, Toolkit
from ...module_utils._observation.records import Observation, ReceiptState
from ...module_utils._python.layout import node_name
from .._config.pins import common_pins
from .._config.settings import ENVIRONMENT, Settings, defaults_of, words
from .refusals import NotUsable
from .resolver import Resolver
from .step import Step

_Record = TypeVar("_Record")
Builder = Literal["only", "also"]  # `also` when it gets the stack too


class Scope(Enum):
    HOST = "host"
    ENVIRONMENT = "environment"  # goes with the Python environment, so into gpufabric_container if one is named


@dataclass
class Sharing:
    """A Python environment that several nodes use."""

    identity: str
    archs: set[str]
    obstacles: list[str]  # why it may not change for all at once now
    others_at_work: bool  # some of its users are busy or not in this run, whatever is allowed
    users: int
    receipts: list[dict[str, ReceiptState]]  # of each of its users in this run


@dataclass(eq=False)
class Node:
    name: str
    resolver: Resolver
    applying: bool = True
    builder: Builder | None = None
    busy: bool = False  # also when it could not be told
    artifacts: list[str] = field(default_factory=list)
    built: list[str] = field(default_factory=list)  # the components that it has compiled before
    targets: dict[Scope, Target] = field(default_factory=dict)  # without a container, both are the same
    wanted: set[str] = field(default_factory=set)  # by the settings
    selected: list[str] = field(default_factory=list)  # those and their needs, in order
    named: set[str] = field(default_factory=set)  # asked for by name, directly or as a need
    held_to_receipts: set[str] = field(default_factory=set)  # components whose settings this run was not given
    fleet_holds: Mapping[str, Mapping[str, int]] = field(default_factory=dict)  # by component: nodes for each digest
    host: Node | None = field(default=None, repr=False)  # a named environment is planned like a node, beside this one
    environments: list[Node] = field(default_factory=list, repr=False)

    @property
    def machine(self) -> Node:
        return self.host or self

    @property
    def environment(self) -> Target:
        """Where jobs run. It sees the host's hardware, receipts and steps too, so it is what the report shows."""
        return self.targets[Scope.ENVIRONMENT]

    @property
    def settings(self) -> Settings:
        return self.environment.settings

    @property
    def facts(self) -> Facts:
        return self.environment.facts

    @property
    def steps(self) -> dict[str, Step]:
        return self.environment.steps

    @property
    def registered_name(self) -> str:
        """Its name among the users of a shared environment."""
        return node_name(self.facts["os"]["hostname"] or "")


@dataclass(eq=False)
class Target:
    """The host or a container, with its own OS, toolkit, Python and receipts."""

    node: Node = field(repr=False)
    settings: Settings
    observation: Observation
    steps: dict[str, Step] = field(default_factory=dict)  # planned so far, and there for it to build on
    sharing: Sharing | None = None
    future_python: Python | None = None  # while a step has yet to change the environment
    surveyed: dict[str, object] = field(default_factory=dict)  # by component: what its survey gave this node

    @property
    def facts(self) -> Facts:
        return self.observation["facts"]

    @property
    def receipts(self) -> dict[str, ReceiptState]:
        return self.observation["receipts"]

    def has_observed(self, component: str) -> bool:
        return self.observation["components"].get(component) is not None

    def observed(self, component: str, record: type[_Record]) -> _Record:
        """What the component's observer saw. It was checked against that record when it arrived."""
        return cast(_Record, self.observation["components"][component])

    @property
    def prefix(self) -> str:
        return self.settings["gpufabric_prefix"]

    @property
    def environment_name(self) -> str | None:
        return self.settings.get(ENVIRONMENT)

    @property
    def home(self) -> str:
        return home_of(self.prefix, self.environment_name)

    @property
    def python(self) -> Python | None:
        return self.future_python or self.facts["python"]

    @property
    def gpu_platform(self) -> str | None:
        """A machine without GPUs goes by its toolkit: builders and image builds do."""
        platform, toolkit = self.facts["platform"], self.facts["toolkit"]
        return platform if platform != "none" else toolkit["kind"] if toolkit else None

    @property
    def has_cuda(self) -> bool:
        return self.gpu_platform == "cuda"

    @property
    def os(self) -> OperatingSystem:
        return (self.facts.get("container") or self.facts)["os"]

    @property
    def node_is_container(self) -> bool:
        return bool(self.facts["os"]["container"])

    @property
    def kernel_version(self) -> str:
        return ".".join(re.findall(r"\d{1,9}", self.facts["os"]["kernel"] or "")[:2])

    def configures(self, component: str) -> bool:
        """Whether any of the component's settings differs from its default."""
        return any(self.settings[name] != default for name, default in defaults_of(component).items())

    def rebuilds(self, component: str) -> bool:
        return component in words(self.settings["gpufabric_rebuild"])

    def uses(self, component: str) -> bool:
        """Whether a warning about it concerns this target: a run that only looks also plans what it will never get."""
        return self.node.applying or component in self.node.named or component in self.receipts

    def require_python(self) -> Python:
        if not self.python:
            raise NotUsable("there is no target Python", "Set gpufabric_python.")
        return self.python

    def require_toolkit(self) -> Toolkit:
        if not self.facts["toolkit"]:
            raise NotUsable("no toolkit was found", "Install one, or set gpufabric_cuda_home.")
        return self.facts["toolkit"]

    def require_cuda(self) -> None:
        if not self.has_cuda:
            raise NotUsable("it needs NVIDIA GPUs or a CUDA toolkit")

    def require_rocm(self) -> None:
        if self.gpu_platform != "rocm":
            raise NotUsable("it needs AMD GPUs or a ROCm toolkit")

    def require_supported_os(self) -> None:
        found, known = self.os, common_pins("os")
        if found["version"] not in known["supported"].get(found["id"], ()) or found["machine"] not in known["cpus"]:
            names = ", ".join(f"{name} {' and '.join(versions)}" for name, versions in known["supported"].items())
            raise NotUsable(f"it supports {names}, not {found['id']} {found['version']} on {found['machine']}")


def torch_version(python: Python | None) -> str | None:
    return python["torch"]["version"] if python and python["torch"] else None
