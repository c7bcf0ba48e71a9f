"""DeepEP: a preset, any commit, or a prebuilt wheel."""

from __future__ import annotations

from collections.abc import Iterable, Iterator, Mapping
from dataclasses import replace

from ....module_utils._build.records import Edit
from ....module_utils._components.deepep.pins import Preset
from ....module_utils._facts.records import Facts, Python
from ....module_utils._facts.records import Package as InstalledPackage
from ....module_utils._observation.records import ModuleRequest
from ....module_utils._python.layout import FOLDER
from ..._config.pins import pins
from ..._config.settings import SettingError
from ..._model.component import Component
from ..._model.node import Scope, Target
from ..._model.proof import RankTest
from ..._model.step import Artifact, Step
from ..._recipes.archs import hardware_archs
from ..._recipes.builds import Requirements, artifact, build_wheel, cuda_env, require_build_platform
from ..._recipes.compilers import torch_cxx_standard
from ..._recipes.python_package import (
    compile_archs,
    module_request,
    package_step,
    require_archs,
    require_cuda_torch,
    wheel_package,
)
from .adapters import adapter_warning
from .choice import Choice, choose, first_choice, named_preset
from .rank_tests import rank_tests
from .rules import check_versions, check_wheel, consumer_warnings


class DeepEp(Component):
    name = "deepep"
    names_sources = True
    install = "wheel"
    loads = ("rdma",)
    scope = Scope.ENVIRONMENT
    compiles = True
    switches_alone = True
    has_rank_tests = True

    def needs(self, target: Target) -> list[str]:
        preset = named_preset(target)  # all that is chosen otherwise has NVSHMEM
        return ["python_env", *(["nvshmem"] if not preset or "nvshmem" in preset else [])]

    def reads_packages(self) -> Iterable[str]:
        return pins(self.name)["consumers"]

    def applies(self, target: Target) -> None:
        target.require_cuda()
        require_archs(target, pins(self.name)["archs"])

    def plan(self, target: Target) -> Step:
        require_cuda_torch(target)
        return _step(target, choose(target))

    def earlier_plans(self, target: Target) -> Iterator[Step]:
        require_cuda_torch(target)
        edits = target.settings["deepep_edits"]
        # Earlier releases dropped the white space round an edit's texts.
        stripped = [{key: text.strip() for key, text in edit.items()} for edit in edits]
        earlier = replace(target, settings={**target.settings, "deepep_edits": stripped})
        if choice := first_choice(target):
            yield _step(earlier, choice)
        if stripped != edits:
            yield _step(earlier, choose(target))

    def imports(self, python: Python, installed: bool) -> ModuleRequest | None:
        found = python["deepep"]
        if not (installed or found):
            return None
        needs_gpu = "sgl-deep-ep" in python["packages"] or bool(found and found["generation"] > 1)
        return module_request(self.name, installed, "deep_ep", needs_gpu, "deep_ep_cpp*.so", "deep_ep/_C*.so")

    def rank_tests(self, facts: Facts, python: Python, ranks: int) -> list[RankTest]:
        return rank_tests(python, ranks)


def _step(target: Target, choice: Choice) -> Step:
    data, preset, source, prebuilt = pins("deepep"), choice.preset, choice.source, choice.prebuilt
    if prebuilt:
        _refuse_build_settings(target, source.label)
        check_wheel(target, source)
    nvshmem = check_versions(target, preset, source)
    if prebuilt:
        archs, built = hardware_archs(target), artifact(target, "deepep", source, uses=[])
    else:
        require_build_platform(target)
        archs = [] if preset.get("compiles_at_run_time") else compile_archs(target, data["archs"])
        built = _compiled(target, choice, archs)
    wanted = data["requirements"] if prebuilt else preset.get("requirements", ())
    packages = target.require_python()["packages"]
    package = wheel_package(
        target,
        "deepep",
        built,
        distributions=data["distributions"],
        modules=["deep_ep"],
        libraries=["deep_ep_cpp*.so|deep_ep/_C*.so"] if prebuilt else preset["libraries"],
        archs=[] if preset.get("compiles_at_run_time") else archs,
        nvshmem=nvshmem,
        import_needs_gpu=prebuilt or "nccl" in preset,
        requirements=[data["requirements"][name] for name in wanted if _lacks(packages, name)],
    )
    step = package_step(target, choice.label, source, built, package)
    step.why = choice.why
    step.findings += consumer_warnings(target, preset, source)
    if warning := adapter_warning(target, choice):
        step.findings.append(warning)
        if "deepep" not in target.receipts:  # this is in the line that a run prints before it builds
            step.effects.note = f"not installed; {warning.summary} [{warning.id}]"
    return step


def _refuse_build_settings(target: Target, wheel: str) -> None:
    for name in ("deepep_edits", "deepep_cpu_timeout", "deepep_build_env", "deepep_editable"):
        if target.settings[name]:
            raise SettingError(f"{name} cannot change {wheel}, which is prebuilt; unset it, or name a source instead")


def _lacks(packages: Mapping[str, InstalledPackage], name: str) -> bool:
    """The user's own copy wins; ours lies beside DeepEP and goes with it."""
    return name not in packages or f"/{FOLDER}/" in packages[name]["location"]


def _compiled(target: Target, choice: Choice, archs: list[str]) -> Artifact:
    settings, env, preset = target.settings, cuda_env(target), choice.preset
    uses = ["os", "toolkit", "python", *(library for library in ("nvshmem", "nccl") if library in preset)]
    if archs:
        env["TORCH_CUDA_ARCH_LIST"] = ";".join(archs)
    if "nvshmem" in preset:
        env["NVSHMEM_DIR"] = "@NVSHMEM@"
    if "nccl" in preset:
        env["LIBRARY_PATH"] += ":@NCCL@/lib"
    # setup.py reads its switches with int(), so `true` would crash it.
    env.update({name: str(int(v) if isinstance(v, bool) else v) for name, v in settings["deepep_build_env"].items()})
    return artifact(
        target,
        "deepep",
        choice.source,
        uses=uses,
        commands=[build_wheel()],
        env=env,
        tools=["ninja", "pip", "setuptools", "wheel"],
        edits=[*settings["deepep_edits"], *_timeout_edits(target, preset)],
        keep_checkout=settings["deepep_editable"],
        requires=_requirements(target, preset),
    )


def _timeout_edits(target: Target, preset: Preset) -> Iterator[Edit]:
    timeout = target.settings["deepep_cpu_timeout"] or preset.get("cpu_timeout")
    if timeout and "cpu_timeout_macro" not in preset:
        instead = "jobs pass num_cpu_timeout_secs to EPBuffer"
        raise SettingError(f"deepep_cpu_timeout is set, but DeepEP {preset['name']} compiles none in: {instead}")
    if timeout:
        path, macro = preset["cpu_timeout_macro"]
        upstream = pins("deepep")["upstream_cpu_timeout"]
        yield {"path": path, "find": f"#define {macro} {upstream}\n", "replace": f"#define {macro} {timeout}\n"}


def _requirements(target: Target, preset: Preset) -> Requirements:
    build = preset["build"]
    return Requirements(
        cxx_standard=build.get("cxx_standard") or torch_cxx_standard(target),
        nvcc=build.get("nvcc", False),
        headers=[*build["headers"], "Python.h"],
        libraries=build.get("libraries", ()),
        torch=True,
        other_sources={path: f"Set deepep_preset to {names}." for path, names in preset["never_has"].items()},
    )
