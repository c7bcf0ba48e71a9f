"""A library that its makers publish as a wheel for each GPU platform. Nothing is compiled.

Its component's pins.yml has what `WheelPins` describes, and its role the settings NAME_version and NAME_replace.
"""

from __future__ import annotations

from collections.abc import Iterable
from typing import TypedDict, cast

from ...module_utils._facts.rdma import VENDOR_STACKS
from ...module_utils._facts.records import Facts, Python
from ...module_utils._observation.records import ModuleRequest
from .._config.pins import common_pins, os_packages, pins
from .._config.settings import SettingError
from .._config.versions import is_specifier, is_version, normalized, satisfies
from .._model.component import Component
from .._model.node import Scope, Target
from .._model.proof import RankTest, Tried
from .._model.refusals import Conflict, NotUsable, Provided
from .._model.step import Step
from .._recipes.builds import artifact
from .._recipes.python_package import foreign_names, module_request, package_step, wheel_package
from .._recipes.sources import index_wheel

_CONSUMERS = {"vllm": "vLLM", "sglang": "SGLang"}
_PLATFORMS = {"cuda": "CUDA", "rocm": "ROCm"}


class WheelPins(TypedDict):
    title: str
    versions: list[str]  # the default, and then older ones for a consumer that sets an upper bound
    oldest: str  # whose wheels have this layout
    python: str
    projects: dict[str, str]  # on the index, by platform, such as cuda13
    companions: list[str]  # projects that go beside it in the same version, without their dependencies
    rivals: list[str]  # other projects with the same files
    unstated: dict[str, dict[str, str]]  # by consumer: for some of its versions, a specifier that its code enforces
    module: str
    libraries: list[str]
    system: list[str]  # purposes in packages.yml


class MakersWheel(Component):
    names_sources = True
    install = "wheel"
    loads = ("rdma",)
    scope = Scope.ENVIRONMENT
    switches_alone = True

    @property
    def pins(self) -> WheelPins:
        return cast(WheelPins, pins(self.name))

    @property
    def distributions(self) -> list[str]:
        return [*self.pins["projects"].values(), *self.pins["companions"], *self.pins["rivals"]]

    def automatic(self, target: Target) -> bool:
        return target.configures(self.name)

    def needs(self, target: Target) -> list[str]:
        return ["python_env"]

    def reads_packages(self) -> Iterable[str]:
        return _CONSUMERS

    def applies(self, target: Target) -> None:
        if not any(platform.rstrip("0123456789") == target.gpu_platform for platform in self.pins["projects"]):
            raise NotUsable(f"it needs the GPUs or the toolkit of {self._platforms()}")

    def plan(self, target: Target) -> Step:
        target.require_python()
        data, project = self.pins, self._project(target)
        self._leave_theirs_alone(target, project)
        self.require_platform(target)
        version, why = self._version(target)
        source = index_wheel(target, project, version)
        built = artifact(target, self.name, source, uses=[])
        package = wheel_package(
            target,
            self.name,
            built,
            distributions=self.distributions,
            modules=[data["module"]],
            libraries=data["libraries"],
            requirements=[f"{name}=={version}" for name in data["companions"]],
            dependencies={"platform": None, "extras": [], "also": [], "env": {}},
            os_packages=self.system_packages(target) if _may_install_packages(target) else [],
        )
        package["proof"]["torch"] = None  # it is not built for one, so it outlives an upgrade of torch
        step = package_step(target, version, source, built, package)
        step.why, step.unproven = why, f"a transfer through {data['title']}: it was loaded, and moved no data"
        return step

    def require_platform(self, target: Target) -> None:
        """Raises a Refusal where the index is known to have no wheel that loads."""
        if not satisfies(version := target.require_python()["version"], self.pins["python"]):
            summary = f"{self.pins['title']} needs Python {self.pins['python']}, and the environment has {version}"
            raise Conflict("python_too_old", summary, "", "Set gpufabric_python to a newer one.")

    def system_packages(self, target: Target) -> list[str]:
        return os_packages(*self.pins["system"], release=f"{target.os['id']} {target.os['version']}")

    def imports(self, python: Python, installed: bool) -> ModuleRequest | None:
        if not (installed or self.installed_version(python)):
            return None
        return module_request(self.name, installed, self.pins["module"], False)

    def installed_version(self, python: Python) -> str | None:
        """Whoever installed it. Where it has companions, those are what jobs import."""
        names = self.pins["companions"] or self.distributions
        return next((python["packages"][name]["version"] for name in names if name in python["packages"]), None)

    def _platforms(self) -> str:
        return " or ".join(map(_in_words, self.pins["projects"]))

    def _project(self, target: Target) -> str:
        """By torch's platform, since the wheel uses the GPU runtime that torch has loaded."""
        python, kind = target.require_python(), str(target.gpu_platform)
        torch = python["torch"]
        runtime = torch and (torch["cuda"] if kind == "cuda" else torch["hip"])
        if not runtime:
            summary = f"{python['executable']} has no torch for {_PLATFORMS[kind]}"
            raise Conflict("torch_missing", summary, "", "Install one there, or choose another gpufabric_python.")
        platform = kind + runtime.partition(".")[0][:9]
        if platform not in self.pins["projects"]:
            reason = f"its wheels are for {self._platforms()}, and the environment's torch is for {_in_words(platform)}"
            raise NotUsable(reason, f"Use a torch for {self._platforms()}.")
        return self.pins["projects"][platform]

    def _demands(self, target: Target) -> dict[str, str]:
        """The specifier that each consumer has for it, by the consumer's title."""
        packages, demands = target.require_python()["packages"], {}
        for name in filter(packages.__contains__, _CONSUMERS):
            version, requires = packages[name]["version"], packages[name].get("requires", {})
            wishes = [requires[one] for one in self.distributions if requires.get(one)]
            wishes += [wish for own, wish in self.pins["unstated"].get(name, {}).items() if satisfies(version, own)]
            if specifier := ",".join(filter(is_specifier, dict.fromkeys(wishes))):
                demands[f"{_CONSUMERS[name]} {version}"] = specifier
        return demands

    def _leave_theirs_alone(self, target: Target, project: str) -> None:
        """Any other copy of theirs is a conflict, unless it may be replaced."""
        theirs, named = foreign_names(target, self.distributions), target.settings[f"{self.name}_version"]
        if target.settings[f"{self.name}_replace"] or self.name in target.receipts:
            return
        if {project, *self.pins["companions"]} <= set(theirs):
            version = target.require_python()["packages"][project]["version"]
            wishes = [*self._demands(target).values(), *([f"=={self._named(target)}"] if named else [])]
            if all(satisfies(version, wish) for wish in wishes):
                raise Provided(f"the environment has its own {project} {version}")

    def _named(self, target: Target) -> str:
        setting, data = f"{self.name}_version", self.pins
        version = target.settings[setting]
        if not is_version(version) or not satisfies(version, f">={data['oldest']}"):
            raise SettingError(f"{setting} must be a version from {data['oldest']} on, such as {data['versions'][0]}")
        return normalized(version)

    def _version(self, target: Target) -> tuple[str, str]:
        """With the reason for it, where the settings left it open."""
        data, demands, setting = self.pins, self._demands(target), f"{self.name}_version"
        wanted = "; ".join(f"{consumer} requires {data['title']}{wish}" for consumer, wish in demands.items())
        exact = [part[2:] for wish in demands.values() for part in wish.split(",") if part.startswith("==")]
        named = [self._named(target)] if target.settings[setting] else []
        for version in named or [*map(normalized, filter(is_version, exact)), *data["versions"]]:
            if all(satisfies(version, wish) for wish in (f">={data['oldest']}", *demands.values())):
                return version, "" if named else wanted
        summary = f"{setting} is {named[0]}, and {wanted}" if named else f"no known version fits: {wanted}"
        remedy = f"Unset {setting}." if named else f"Set {setting} to one that fits, from {data['oldest']} on."
        raise Conflict("consumer_pin_unmet", summary, "", remedy)


class TransferWheel(MakersWheel):
    """One that prove_transfer.py has a function for, under the component's name."""

    has_rank_tests = True
    tests_need_gpus = False

    def rank_tests(self, facts: Facts, python: Python, ranks: int) -> list[RankTest]:
        if not (version := self.installed_version(python)):
            raise NotUsable(f"the environment has no {self.pins['title']}")
        on_cuda = bool(python["torch"] and python["torch"]["cuda"])
        tried: Tried = _tried_on(facts) if on_cuda and satisfies(version, pins(self.name)["tried"]) else "nowhere"
        program = "gpufabric/files/prove_transfer.py"
        test = RankTest(name=self.name, program=program, function=self.name, ranks=ranks, tried=tried)
        return [{**test, "moves_a_buffer": True, "most_nodes": 2}]


def _tried_on(facts: Facts) -> Tried:
    """From GPU memory the transfer has run only on a node alone that has no RDMA port."""
    ports = facts["rdma"]["ports"]
    if facts["gpus"]:
        return "nowhere" if ports else "alone"
    # On EFA, jobs choose another backend or wheel than the test does.
    return "nowhere" if any(port["driver"] == "efa" for port in ports) else "everywhere"


def verbs_packages(target: Target) -> list[str]:
    """The distribution's must stay out of a system that has a vendor's."""
    if target.facts["rdma"]["stack"] in VENDOR_STACKS and not target.facts.get("container"):
        return []
    return os_packages("verbs_library", "verbs_providers")


def _may_install_packages(target: Target) -> bool:
    """Elsewhere the import tells which library is missing."""
    known = target.os["version"] in common_pins("os")["supported"].get(target.os["id"], ())
    return known and target.settings["gpufabric_manage_system"]


def _in_words(platform: str) -> str:
    return f"{_PLATFORMS[platform[:4]]} {platform[4:]}"
