"""What gpufabric asks of a component. Only `name` and `plan` are required."""

from __future__ import annotations

from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Literal

from ...module_utils._base.finding import Finding
from ...module_utils._facts.records import Facts, Python
from ...module_utils._observation.records import ModuleRequest
from .._config.settings import Settings
from .node import Scope, Target
from .proof import RankTest
from .report import EntryParts
from .resolver import Documents
from .step import Step, digest


@dataclass
class Inquiry:
    """What is known of a node before it is observed."""

    settings: Settings
    host_names: list[str]  # by which the controller reaches it
    documents: Documents


@dataclass
class Judgement:
    """What a probe's answer means."""

    findings: list[Finding] = field(default_factory=list)
    not_tested: list[str] = field(default_factory=list)
    for_report: EntryParts = field(default_factory=EntryParts)


@dataclass
class Verdicts:
    """The run's nodes, by whether a job should be given them."""

    healthy: set[str]
    unhealthy: set[str]
    worked_out: dict[str, set[str]] = field(default_factory=dict)  # what a component has derived from them, by its key


class Component:
    """No method changes its arguments. `applies` and `plan` raise a Refusal where they cannot give a step."""

    name: str
    scope = Scope.HOST
    install: Literal["wheel", "prefix", "packages", "files"] = "files"  # rollback and uninstall go by this
    revision = 1  # raised when the role's result changes, so that nodes get it again
    changes_system = False
    compiles = False
    is_early = False  # set up before the fleet is planned again, so it needs only early components
    fleet_wide = False  # one thing for all nodes, which no batch or slice can have alone
    per_environment = False  # of the host, with a part of its own in each named environment
    joins_environment = False  # registers the node as a user of a shared environment, until it is uninstalled
    switches_alone = False  # in a shared environment, each node can have a release of its own
    remembered: tuple[str, ...] = ()  # settings whose values the node keeps; none may name a thing on the controller
    names_sources = False  # its settings say what is installed, so a run that lacks them goes by its receipt
    loads: tuple[str, ...] = ()  # components that jobs need beside it, though the plan does not
    observes: object = None  # the record that its observer on the node gives
    probes: object = None  # the record that its probe gives
    has_rank_tests = False  # under its own name in gpufabric_prove_tests
    tests_need_gpus = True  # else a node without any runs them in host memory

    def request(self, inquiry: Inquiry) -> Mapping[str, object] | None:
        """The arguments for its observer, or None to look at nothing."""
        return None if self.observes is None else {}

    def for_keeping(self, observed: object, documents: Documents) -> object:
        """What its observer gave, less what all nodes have alike, which goes to documents."""
        return observed

    def automatic(self, target: Target) -> bool:
        """Whether `auto` includes it."""
        return True

    def needs(self, target: Target) -> list[str]:
        return []

    def reads_packages(self) -> Iterable[str]:
        """Packages of the user's environment that decide which version it is, so a bundle must go by them."""
        return ()

    def survey(self, targets: Sequence[Target]) -> Mapping[str, object]:
        """Look at all who get it, before any is planned. The result, by node name, is in `target.surveyed`."""
        return {}

    def applies(self, target: Target) -> None:
        """Raise NotUsable if the hardware is not for it. Asked before its needs are, since it is the better reason."""

    def plan(self, target: Target) -> Step:
        raise NotImplementedError

    def earlier_plans(self, target: Target) -> Iterator[Step]:
        """What earlier releases planned for these settings, where that differs and is not wrong for the node."""
        return iter(())

    def digest(self, step: Step) -> str:
        """What the receipt holds. Changing this, or a step's inputs, sets the component up again on every node."""
        return digest([self.revision, step.inputs])

    def review(self, environment: Target) -> Iterator[Finding]:
        """What is amiss in its field once a node is planned, whether or not the node gets the component."""
        return iter(())

    def judge(self, target: Target, answer: object) -> Judgement:
        """answer is that of the step's probe. Asked only where the component is in place."""
        return Judgement()

    def imports(self, python: Python, installed: bool) -> ModuleRequest | None:
        """What a job imports of it. Where gpufabric has not installed it, only if the environment has its own."""
        return None

    def rank_tests(self, facts: Facts, python: Python, ranks: int) -> list[RankTest]:
        """For that many ranks on a node, whoever installed it. Raises NotUsable."""
        return []

    def note(self, target: Target, verdicts: Verdicts) -> Mapping[str, object] | None:
        """What the node is to write down once the fleet is judged. None if it knows that already."""
        return None

    def known_nodes(self, targets: Sequence[Target]) -> int:
        """How large the fleet is, if these nodes remember that through it."""
        return 0
