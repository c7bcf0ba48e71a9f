"""What a component plans for one target."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass, field

from ...module_utils._base.files import json_digest
from ...module_utils._base.finding import Finding
from ...module_utils._build.records import BuildInputs, Recipe
from ...module_utils._facts.records import Python
from ...module_utils._operations.bundle.records import GatherRequest, Unless
from ...module_utils._receipts.records import BuiltFor, Evidence
from .effects import Effects


@dataclass
class Artifact:
    """Something that is built or fetched once for all like nodes."""

    name: str  # the component and the build key
    recipe: Recipe
    inputs: BuildInputs  # what the key is the digest of
    uses: list[str]
    fresh: bool  # build it again, whoever has it
    built_on: dict[str, str | None]  # the platform in its key, by plain names
    built_for: BuiltFor  # see Step.built_for


@dataclass
class Download:
    """An item of a bundle. Gathering, checking and delivering all go by this."""

    name: str
    label: str
    request: GatherRequest  # for the node that gathers it
    addresses: list[str]
    unless: Unless = field(default_factory=Unless)
    optional: bool = False
    in_place: bool = False  # the plan can see that this node does not need it now


@dataclass
class Step:
    version: str
    inputs: dict[str, object]  # everything that decides the result; the receipt holds its digest
    evidence: Evidence  # what on the node shows that it is in place
    parameters: dict[str, object] = field(default_factory=dict)  # what else the role needs
    artifact: Artifact | None = None
    downloads: Callable[[], Iterable[Download]] = tuple  # besides the artifact's; only a bundle asks
    commits: dict[str, str] = field(default_factory=dict)  # what tags and branches stood for
    probe: Mapping[str, object] | None = None  # what to ask of its probe, at the end of the run

    # For the report.
    findings: list[Finding] = field(default_factory=list)
    not_tested: list[str] = field(default_factory=list)
    unproven: str = ""  # what is not tested until a test with real ranks has passed
    why: str = ""  # this version, where the settings left it open
    drift: str = ""  # how the live state differs, where evidence cannot tell
    effects: Effects = field(default_factory=Effects)

    # When and how it may run.
    safe_while_busy: bool = False
    in_environment: bool = False  # it writes the Python environment, which other nodes may share
    release: str | None = None  # its folder there, if all that it does is to add that and switch to it
    adds_packages: bool = False  # straight into the environment, so they are noted for an uninstall
    prepares: bool = False  # the role's prepare.yml must run before the fleet is planned again
    changes_facts: bool = False  # the fleet is planned again after it

    # For the steps that build on it.
    needs: list[str] = field(default_factory=list)  # besides those of the component
    builds_after: list[str] = field(default_factory=list)  # its build links these if they are there
    folder: str | None = None  # where it lies, if they link against it
    future_python: Python | None = None  # the environment as this step will leave it
    # A rollback must keep these: the version of `torch` or of a component, and that component's folder as NAME_path.
    built_for: BuiltFor = field(default_factory=dict)


def digest(value: object) -> str:
    return json_digest(value)
