"""AITER: the environment's own if it is at the wanted commit, or else a build; and its compiled kernels."""

from __future__ import annotations

from collections.abc import Iterator, Mapping
from typing import cast

from ....module_utils._base.finding import Failure, Finding
from ....module_utils._base.problem import Problem
from ....module_utils._components.aiter.installed import InstalledAiter
from ....module_utils._components.aiter.jit import is_stale
from ....module_utils._components.aiter.records import BuiltFor, Kernels, Warmup
from ....module_utils._components.aiter.state import AiterState, Observed
from ....module_utils._python.layout import FOLDER, Layout
from ..._config.pins import pins
from ..._config.settings import SettingError
from ..._model.component import Component, Inquiry
from ..._model.node import Scope, Target
from ..._model.refusals import Conflict, NotUsable
from ..._model.step import Artifact, Step, digest
from ..._recipes.builds import artifact, build_wheel, require_build_platform
from ..._recipes.python_package import package_step, wheel_package
from ..._recipes.rocm_unversioned import as_first_read
from ..._recipes.sources import Source
from ..._recipes.toolchain import torch_version
from ..._recipes.trust import require_trusted
from .revision import follows_sglang, missing_edits, wanted_archs, wanted_source

WARMUP_SCRIPTS = ("scripts/ci/amd/amd_ci_warmup_aiter.py", "scripts/ci/amd_ci_warmup_aiter.py")


class Aiter(Component):
    name = "aiter"
    names_sources = True
    install = "wheel"
    observes = Observed
    scope = Scope.ENVIRONMENT
    compiles = True

    def request(self, inquiry: Inquiry) -> Mapping[str, object] | None:
        settings = inquiry.settings
        checkout = settings.get("sglang_rocm_checkout")
        scripts = [f"{checkout}/{name}" for name in WARMUP_SCRIPTS if checkout]
        return {
            "dockerfile": settings["aiter_dockerfile"] or (checkout and f"{checkout}/docker/rocm.Dockerfile"),
            "scripts": [settings["aiter_warmup_script"]] if settings["aiter_warmup_script"] else scripts,
            "folders": settings["aiter_jit_dirs"],
            "rocm_home": settings["gpufabric_rocm_home"],
        }

    def automatic(self, target: Target) -> bool:
        return target.configures(self.name)

    def needs(self, target: Target) -> list[str]:
        return ["python_env"]

    def applies(self, target: Target) -> None:
        target.require_rocm()

    def plan(self, target: Target) -> Step:
        step = self._step(target, target)
        lacking = [arch for arch in wanted_archs(target) if arch in pins("aiter")["archs_without_ck"]]
        if step.artifact and lacking and target.settings["aiter_prebuild"] and follows_sglang(target):
            summary = f"aiter_prebuild compiles Composable Kernel, which SGLang's AITER leaves out for {lacking[0]}"
            raise Conflict("arch_unsupported", summary, "", "Set aiter_prebuild=0.")
        return step

    def earlier_plans(self, target: Target) -> Iterator[Step]:
        return (self._step(target, then) for then in (target, *as_first_read(target)))

    def _step(self, today: Target, target: Target) -> Step:
        """The source is always the one for what is known today."""
        archs, observed = wanted_archs(target), _observed(target)
        source = wanted_source(today, observed, archs)
        if theirs := _serving(target, observed, source, archs):
            step, package, identity = _kept(target, theirs, source), theirs["folder"], theirs["commit"]
        else:
            step, identity = _built(target, observed, source, archs)
            dockerfile = observed["dockerfile"]
            if dockerfile and "error" not in dockerfile and follows_sglang(target):
                step.findings += missing_edits(target, dockerfile, archs)
            package = str(Layout(target.require_python()["site_packages"], self.name, identity).release / "aiter")
        built_for: BuiltFor = {
            "format": 1,  # this is stored beside the kernels
            "aiter": identity,
            "archs": archs,
            "rocm": target.require_toolkit()["version"],
            "torch": torch_version(target),
        }
        kernels: Kernels = {"package": package, "built_for": built_for, "folders": _jit_dirs(target)}
        warmup = _warmup(target, observed, kernels, step)
        step.inputs.update(kernels=kernels, warmup=warmup and warmup["key"])
        clear = target.node.applying and target.settings["aiter_clear_kernels"]
        step.parameters.update(kernels={**kernels, "clear": clear}, warmup=warmup)
        step.drift = step.drift or _kernel_drift(observed, built_for, clear, warmup)
        self._plan_locks(target, observed, step)
        if observed["on_pythonpath"] not in (None, package):
            summary, remedy = "another AITER comes first on PYTHONPATH", "Take its folder out of PYTHONPATH."
            step.findings.append(Finding("aiter_shadowed", "warning", summary, observed["on_pythonpath"], remedy))
        return step

    def _plan_locks(self, target: Target, observed: AiterState, step: Step) -> None:
        receipt = target.receipts.get(self.name)
        settled = receipt is not None and receipt["digest"] == self.digest(step) and not receipt["broken"]
        for path, found in observed["jit"].items():
            if found["holder"] == "gone" and not step.drift:
                step.drift = f"a killed build left locks in {path}"
                # Jobs that wait for these locks keep the node busy for ever.
                step.safe_while_busy = (
                    settled and not target.settings["gpufabric_force"] and not target.rebuilds(self.name)
                )
            elif found["holder"] == "unknown":
                summary = "AITER has build locks whose holder cannot be seen from here"
                remedy = "If nothing is compiling there, run once with aiter_clear_kernels=true."
                step.findings.append(Finding("aiter_locks", "warning", summary, f"{path}/{found['locks'][0]}", remedy))


def _observed(target: Target) -> AiterState:
    python = target.require_python()
    if not (python["torch"] and python["torch"]["hip"] and target.has_observed("aiter")):
        remedy = "Set gpufabric_python to an environment that has one."
        raise Conflict("torch_missing", f"{python['executable']} has no torch for ROCm", "", remedy)
    if not target.facts["toolkit"]:
        raise NotUsable("no ROCm toolkit was found", "Install one, or set gpufabric_rocm_home.")
    observed = cast(AiterState | Failure, target.observation["components"]["aiter"])
    if "finding" in observed:
        raise Problem.from_finding(observed["finding"])
    if observed["installed"] and not observed["installed"]["genuine"]:
        summary, remedy = "the environment has another project named aiter", "Uninstall it."
        raise Conflict("foreign_install", summary, observed["installed"]["folder"], remedy)
    return observed


def _foreign(observed: AiterState) -> InstalledAiter | None:
    installed = observed["installed"]
    return installed if installed and f"/{FOLDER}/" not in installed["folder"] else None


def _serving(target: Target, observed: AiterState, source: Source, archs: list[str]) -> InstalledAiter | None:
    """The AITER that came with the environment, if it will do."""
    theirs = _foreign(observed)
    commit = theirs["commit"] if theirs else None
    if not commit or source.location["type"] != "git" or target.settings["aiter_patches"] or target.rebuilds("aiter"):
        return None
    image_arch = (observed["image_stage"] or "").lower().partition("-")[0]
    if image_arch.startswith("gfx") and [image_arch] != archs:
        return None  # its prebuilt kernels are for other GPUs
    return theirs if commit.startswith(source.identity) or source.identity.startswith(commit) else None


def _kept(target: Target, installed: InstalledAiter, source: Source) -> Step:
    return Step(
        source.label,
        inputs={"kept": installed["commit"]},
        evidence={"uid": target.require_python()["uid"], "paths": [f"{installed['folder']}/__init__.py"]},
        parameters={"package": None},
        not_tested=["AITER: the environment's own is at the wanted commit, and was not imported"],
        commits=source.commits,
        in_environment=True,
    )


def _built(target: Target, observed: AiterState, source: Source, archs: list[str]) -> tuple[Step, str]:
    """With the name of its release."""
    built = _compiled(target, source, archs)
    package = wheel_package(
        target,
        "aiter",
        built,
        distributions=["amd-aiter"],
        modules=["aiter"],
        libraries=[],
        import_needs_gpu=not target.facts["gpus"],
        dependencies={"platform": None, "extras": [], "also": [], "env": {}},
    )
    foreign = _foreign(observed)
    if foreign and not package["replaces"]:
        if foreign["distribution"] != "aiter" or not target.settings["aiter_replace"]:
            summary, remedy = "the environment has an AITER that would hide the new one", "Remove it."
            raise Conflict("foreign_install", summary, foreign["folder"], remedy)
        package["replaces"] = ["aiter"]
    # The import compiles a kernel, which must not become part of the release.
    scratch = Layout(target.require_python()["site_packages"], "aiter", package["release"]).stage / "jit"
    env = {"GPU_ARCHS": ";".join(archs), "ROCM_PATH": target.require_toolkit()["home"], "AITER_JIT_DIR": str(scratch)}
    package["proof"]["files"], package["proof"]["env"] = pins("aiter")["files"], env
    step = package_step(target, source.label, source, built, package)
    step.not_tested = ["AITER's kernels: no result of theirs was checked"]
    return step, package["release"]


def _compiled(target: Target, source: Source, archs: list[str]) -> Artifact:
    """Never with ENABLE_CK=0: a wheel would then lack the submodule, which kernels need at run time."""
    require_build_platform(target)
    env = {
        "GPU_ARCHS": ";".join(archs),
        "PREBUILD_KERNELS": str(target.settings["aiter_prebuild"]),
        "ROCM_PATH": "@TOOLKIT@",
        # Its setup.py replaces Triton, and runs pip, unless it is kept from that.
        "AITER_USE_SYSTEM_TRITON": "1",
        "PIP_NO_INDEX": "1",
    }
    return artifact(
        target,
        "aiter",
        source,
        uses=["os", "toolkit", "python"],
        commands=[build_wheel()],
        env=env,
        tools=[*pins("aiter")["build_tools"], *target.settings["aiter_build_requirements"]],
    )


def _jit_dirs(target: Target) -> list[str]:
    folders = target.settings["aiter_jit_dirs"]
    if not all(folder.startswith("/") and folder.strip("/") for folder in folders):
        raise SettingError("aiter_jit_dirs must list absolute paths of AITER's JIT folders")
    return folders


def _warmup(target: Target, observed: AiterState, kernels: Kernels, step: Step) -> Warmup | None:
    settings, python = target.settings, target.require_python()
    if not settings["aiter_warmup"] or not target.facts["gpus"]:
        return None
    if not observed["script"]:
        evidence, remedy = settings["aiter_warmup_script"] or "", "Set aiter_warmup_script to a file on the target."
        step.findings.append(Finding("aiter_warmup_failed", "warning", "there is no warm-up script", evidence, remedy))
        return None
    require_trusted(target, observed["script"], observed["script_owner"])
    key, last = digest([kernels, observed["script"]]), observed["warmup"]
    if last and last["key"] == key and last["error"]:
        summary = "AITER's warm-up failed, so the first jobs compile their own kernels"
        remedy = "Remove the cause and run with gpufabric_force=true, or set aiter_warmup=false."
        step.findings.append(Finding("aiter_warmup_failed", "warning", summary, str(last["error"]), remedy))
    return {
        "key": key,
        "script": observed["script"],
        "python": python["executable"],
        "uid": python["uid"],
        "env": {"SGLANG_USE_AITER": "1", "GPU_ARCHS": ";".join(kernels["built_for"]["archs"])},
        "timeout": settings["aiter_warmup_timeout"],
        "again": bool(settings["gpufabric_force"] and last and last["error"]) or target.rebuilds("aiter"),
    }


def _kernel_drift(observed: AiterState, built_for: BuiltFor, clear: bool, warmup: Warmup | None) -> str:
    for path, found in observed["jit"].items():
        if is_stale(found, built_for):
            return f"the kernels in {path} are stale"
        if clear and (found["kernels"] or found["locks"]):
            return "aiter_clear_kernels is set"
    last = observed["warmup"]
    return "it is not warmed up" if warmup and (not last or last["key"] != warmup["key"]) else ""
