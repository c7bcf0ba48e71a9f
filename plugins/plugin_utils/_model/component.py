"""What the planner asks of a component, and what it gives it."""

from __future__ import annotations

import hashlib
import json
import re
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Any

from ...module_utils._base.finding import Finding
from .._config.pins import common_pins
from .._config.settings import specification, words

if TYPE_CHECKING:
    from .._store.resolver import Resolver

# What a planner raises when a node's answer does not have the form that it should.
GARBLED = (KeyError, TypeError, ValueError, AttributeError, IndexError)


class NotUsable(Exception):
    """The node has no use for the component. It is left out under `auto`, and refused when named."""

    def __init__(self, reason: str, remedy: str = "") -> None:
        super().__init__(reason)
        self.remedy = remedy


class Provided(Exception):
    """The node has a copy of its own that serves. The component is left out, also when it is named."""


class Conflict(Exception):
    """Versions that do not go together. Under `auto` the node is degraded; when named, the component is refused."""

    def __init__(self, finding_id: str, summary: str, evidence: str, remedy: str) -> None:
        super().__init__(summary)
        self.finding = Finding(finding_id, "error", summary, evidence, remedy)


@dataclass
class Artifact:
    name: str  # the component and the build key
    recipe: dict[str, Any]
    inputs: dict[str, Any]  # what the key is the digest of
    uses: list[str]
    fresh: bool  # build it again, whoever has it


@dataclass
class Sharing:
    """A Python environment that several nodes use."""

    identity: str
    archs: set[str]
    obstacles: list[str]  # why it may not change now
    receipts: list[dict[str, Any]]  # of each of its users in this run


@dataclass
class Step:
    """One component on one node."""

    version: str
    inputs: dict[str, Any]  # everything that decides the result; the receipt holds its digest
    evidence: dict[str, Any]
    parameters: dict[str, Any] = field(default_factory=dict)  # what else the role needs
    findings: list[Finding] = field(default_factory=list)
    not_tested: list[str] = field(default_factory=list)
    gentle: bool = False  # disturbs no job, so a busy node may have it
    drift: str = ""  # how the live state differs, where evidence cannot tell
    needs: list[str] = field(default_factory=list)  # besides those of the component
    artifact: Artifact | None = None
    commits: dict[str, str] = field(default_factory=dict)  # what tags and branches stood for
    in_environment: bool = False
    why: str = ""  # this version, where the settings left it open


@dataclass
class Node:
    name: str
    settings: dict[str, Any]
    seen: dict[str, Any]  # the answer of the observe module
    resolver: Resolver
    applying: bool = True
    builder: str | None = None  # `only`, or `also` when it is a target too
    busy: bool = False  # also when it could not be told
    artifacts: list[str] = field(default_factory=list)
    sharing: Sharing | None = None
    expected_python: dict[str, Any] | None = None  # while python_env has yet to change the environment
    wanted: set[str] = field(default_factory=set)
    named: set[str] = field(default_factory=set)
    surveyed: dict[str, Any] = field(default_factory=dict)  # by component
    fleet_holds: Mapping[str, Mapping[str, int]] = field(default_factory=dict)  # by component: nodes for each digest
    selected: list[str] = field(default_factory=list)
    steps: dict[str, Step] = field(default_factory=dict)  # of the components planned so far

    @property
    def facts(self) -> dict[str, Any]:
        return self.seen["facts"]

    @property
    def prefix(self) -> str:
        return self.settings["gpufabric_prefix"]

    @property
    def python(self) -> dict[str, Any] | None:
        return self.expected_python or self.facts["python"]

    @property
    def target_python(self) -> dict[str, Any]:
        if not self.python:
            raise NotUsable("there is no target Python", "Set gpufabric_python.")
        return self.python

    @property
    def platform(self) -> str | None:
        """A machine without GPUs goes by its toolkit: builders and image builds do."""
        platform = self.facts["platform"]
        return (self.facts["toolkit"] or {}).get("kind") if platform == "none" else platform

    @property
    def has_cuda(self) -> bool:
        return self.platform == "cuda"

    @property
    def target_os(self) -> dict[str, Any]:
        return (self.facts.get("container") or self.facts)["os"]

    @property
    def in_container(self) -> bool:
        return bool(self.facts["os"]["container"])

    @property
    def kernel_version(self) -> str:
        return ".".join(re.findall(r"\d+", self.facts["os"]["kernel"])[:2])

    def configures(self, component: str) -> bool:
        """Whether any of the component's settings differs from its default."""
        options = specification().items()
        return any(self.settings[n] != option.get("default") for n, option in options if n.startswith(f"{component}_"))

    def rebuilds(self, component: str) -> bool:
        return component in words(self.settings["gpufabric_rebuild"])

    def require_cuda(self) -> None:
        if not self.has_cuda:
            raise NotUsable("it needs NVIDIA GPUs or a CUDA toolkit")

    def require_rocm(self) -> None:
        if self.platform != "rocm":
            raise NotUsable("it needs AMD GPUs or a ROCm toolkit")

    def require_supported_os(self) -> None:
        found, known = self.target_os, common_pins("os")
        if found["version"] not in known["supported"].get(found["id"], ()) or found["machine"] not in known["cpus"]:
            names = ", ".join(f"{name} {' and '.join(versions)}" for name, versions in known["supported"].items())
            raise NotUsable(f"it supports {names}, not {found['id']} {found['version']} on {found['machine']}")


class Component:
    name: str
    revision = 1  # raised when the role's result changes, so that nodes get it again
    changes_system = False
    compiles = False
    python_level = False  # goes into gpufabric_container, where one is named

    def automatic(self, node: Node) -> bool:
        """Whether `auto` includes it."""
        return True

    def needs(self, node: Node) -> list[str]:
        return []

    def survey(self, nodes: Sequence[Node]) -> None:
        """Look at all the nodes that have it together, before any of them is planned."""

    def applies(self, node: Node) -> None:
        """Raise NotUsable if the hardware is not for it. Asked before its needs are, since it is the better reason."""

    def plan(self, node: Node) -> Step:
        raise NotImplementedError

    def earlier_plans(self, node: Node) -> Iterator[Step]:
        """What earlier releases planned for these settings, where that differs and is not wrong for the node."""
        return iter(())

    def digest(self, step: Step) -> str:
        """What the receipt holds."""
        return digest([self.revision, step.inputs])


def digest(value: Any) -> str:
    return hashlib.sha256(json.dumps(value, sort_keys=True).encode()).hexdigest()
