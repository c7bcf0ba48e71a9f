"""AITER: the environment's own if it is at the wanted commit, or else a build; and its compiled kernels."""

from __future__ import annotations

from collections.abc import Iterator
from typing import Any

from ....module_utils._base.finding import Finding
from ....module_utils._base.problem import Problem
from ....module_utils._components.aiter.jit import is_stale
from ....module_utils._python.layout import FOLDER, Layout
from ..._config.pins import pins
from ..._config.settings import SettingError
from ..._model.component import Artifact, Component, Conflict, Node, NotUsable, Step, digest
from ..._recipes.builds import artifact, build_wheel, require_toolkit
from ..._recipes.python_package import package_step
from ..._recipes.rocm_unversioned import as_first_read
from ..._recipes.sources import Source
from ..._recipes.trust import require_trusted
from .revision import follows_sglang, missing_edits, wanted_archs, wanted_source


class Aiter(Component):
    name = "aiter"
    python_level = True
    compiles = True

    def automatic(self, node: Node) -> bool:
        return node.configures(self.name)

    def needs(self, node: Node) -> list[str]:
        return ["python_env"]

    def applies(self, node: Node) -> None:
        node.require_rocm()

    def plan(self, node: Node) -> Step:
        step = self._step(node, node)
        lacking = [arch for arch in wanted_archs(node) if arch in pins("aiter")["archs_without_ck"]]
        if step.artifact and lacking and node.settings["aiter_prebuild"] and follows_sglang(node):
            summary = f"aiter_prebuild compiles Composable Kernel, which SGLang's AITER leaves out for {lacking[0]}"
            raise Conflict("arch_unsupported", summary, "", "Set aiter_prebuild=0.")
        return step

    def earlier_plans(self, node: Node) -> Iterator[Step]:
        return (self._step(node, then) for then in (node, *as_first_read(node)))

    def _step(self, today: Node, node: Node) -> Step:
        """The source is always the one for what is known today."""
        archs, seen = wanted_archs(node), _seen(node)
        source = wanted_source(today, seen, archs)
        if _is_wanted(node, seen, source, archs):
            step, package = _kept(node, seen["installed"], source), seen["installed"]["folder"]
        else:
            step = _built(node, seen, source, archs)
            step.findings += missing_edits(node, seen["dockerfile"], archs) if follows_sglang(node) else []
            layout = Layout(node.target_python["site_packages"], self.name, step.inputs["artifact"])
            package = str(layout.release / "aiter")
        built_for = {
            "format": 1,  # this is stored beside the kernels
            "aiter": step.inputs.get("artifact") or seen["installed"]["commit"],
            "archs": archs,
            "rocm": node.facts["toolkit"]["version"],
            "torch": node.target_python["torch"]["version"],
        }
        kernels = {"package": package, "built_for": built_for, "folders": _jit_dirs(node)}
        warmup = _warmup(node, seen, kernels, step)
        step.inputs.update(kernels=kernels, warmup=warmup and warmup["key"])
        clear = node.applying and node.settings["aiter_clear_kernels"]
        step.parameters.update(kernels={**kernels, "clear": clear}, warmup=warmup)
        step.drift = step.drift or _kernel_drift(seen, built_for, clear, warmup)
        self._plan_locks(node, seen, step)
        if seen["on_pythonpath"] not in (None, package):
            summary, remedy = "another AITER comes first on PYTHONPATH", "Take its folder out of PYTHONPATH."
            step.findings.append(Finding("aiter_shadowed", "warning", summary, seen["on_pythonpath"], remedy))
        return step

    def _plan_locks(self, node: Node, seen: dict[str, Any], step: Step) -> None:
        receipt = node.seen["receipts"].get(self.name) or {}
        settled = receipt.get("digest") == digest([self.revision, step.inputs]) and not receipt["broken"]
        for path, found in seen["jit"].items():
            if found["holder"] == "gone" and not step.drift:
                step.drift = f"a killed build left locks in {path}"
                # Jobs that wait for these locks keep the node busy for ever.
                step.gentle = settled and not node.settings["gpufabric_force"] and not node.rebuilds(self.name)
            elif found["holder"] == "unknown":
                summary = "AITER has build locks whose holder cannot be seen from here"
                remedy = "If nothing is compiling there, run once with aiter_clear_kernels=true."
                step.findings.append(Finding("aiter_locks", "warning", summary, f"{path}/{found['locks'][0]}", remedy))


def _seen(node: Node) -> dict[str, Any]:
    python = node.target_python
    if not (python["torch"] or {}).get("hip"):
        remedy = "Set gpufabric_python to an environment that has one."
        raise Conflict("torch_missing", f"{python['executable']} has no torch for ROCm", "", remedy)
    if not node.facts["toolkit"]:
        raise NotUsable("no ROCm toolkit was found", "Install one, or set gpufabric_rocm_home.")
    seen = node.seen["components"]["aiter"]
    if "finding" in seen:
        raise Problem.from_finding(seen["finding"])
    if seen["installed"] and not seen["installed"]["genuine"]:
        summary, remedy = "the environment has another project named aiter", "Uninstall it."
        raise Conflict("foreign_install", summary, seen["installed"]["folder"], remedy)
    return seen


def _foreign(seen: dict[str, Any]) -> dict[str, Any] | None:
    installed = seen["installed"]
    return installed if installed and f"/{FOLDER}/" not in installed["folder"] else None


def _is_wanted(node: Node, seen: dict[str, Any], source: Source, archs: list[str]) -> bool:
    """Whether an AITER that came with the environment will do."""
    commit = (_foreign(seen) or {}).get("commit")
    if not commit or source.location["type"] != "git" or node.settings["aiter_patches"] or node.rebuilds("aiter"):
        return False
    image_arch = (seen["image_stage"] or "").lower().partition("-")[0]
    if image_arch.startswith("gfx") and [image_arch] != archs:
        return False  # its prebuilt kernels are for other GPUs
    return commit.startswith(source.identity) or source.identity.startswith(commit)


def _kept(node: Node, installed: dict[str, Any], source: Source) -> Step:
    return Step(
        source.label,
        inputs={"kept": installed["commit"]},
        evidence={"uid": node.target_python["uid"], "paths": [f"{installed['folder']}/__init__.py"]},
        parameters={"package": None},
        not_tested=["AITER: the environment's own is at the wanted commit, and was not imported"],
        commits=source.commits,
        in_environment=True,
    )


def _built(node: Node, seen: dict[str, Any], source: Source, archs: list[str]) -> Step:
    step = package_step(
        node,
        "aiter",
        source.label,
        source,
        _compiled(node, source, archs),
        distributions=["amd-aiter"],
        modules=["aiter"],
        libraries=[],
        import_needs_gpu=not node.facts["gpus"],
        dependencies={"platform": None, "extras": [], "also": [], "env": {}},
    )
    package, foreign = step.parameters["package"], _foreign(seen)
    if foreign and not package["replaces"]:
        if foreign["distribution"] != "aiter" or not node.settings["aiter_replace"]:
            summary, remedy = "the environment has an AITER that would hide the new one", "Remove it."
            raise Conflict("foreign_install", summary, foreign["folder"], remedy)
        package["replaces"], step.drift = ["aiter"], "aiter is installed over it"
    # The import compiles a kernel, which must not become part of the release.
    scratch = Layout(node.target_python["site_packages"], "aiter", package["release"]).stage / "jit"
    env = {"GPU_ARCHS": ";".join(archs), "ROCM_PATH": node.facts["toolkit"]["home"], "AITER_JIT_DIR": str(scratch)}
    package["proof"].update(files=pins("aiter")["files"], env=env)
    step.not_tested = ["AITER's kernels: no result of theirs was checked"]
    return step


def _compiled(node: Node, source: Source, archs: list[str]) -> Artifact:
    """Never with ENABLE_CK=0: a wheel would then lack the submodule, which kernels need at run time."""
    require_toolkit(node)
    env = {
        "GPU_ARCHS": ";".join(archs),
        "PREBUILD_KERNELS": str(node.settings["aiter_prebuild"]),
        "ROCM_PATH": "@TOOLKIT@",
        # Its setup.py replaces Triton, and runs pip, unless it is kept from that.
        "AITER_USE_SYSTEM_TRITON": "1",
        "PIP_NO_INDEX": "1",
    }
    return artifact(
        node,
        "aiter",
        source,
        uses=["os", "toolkit", "python"],
        commands=[build_wheel()],
        env=env,
        tools=[*pins("aiter")["build_tools"], *node.settings["aiter_build_requirements"]],
    )


def _jit_dirs(node: Node) -> list[str]:
    folders = node.settings["aiter_jit_dirs"]
    if not all(folder.startswith("/") and folder.strip("/") for folder in folders):
        raise SettingError("aiter_jit_dirs must list absolute paths of AITER's JIT folders")
    return folders


def _warmup(node: Node, seen: dict[str, Any], kernels: dict[str, Any], step: Step) -> dict[str, Any] | None:
    settings, python = node.settings, node.target_python
    if not settings["aiter_warmup"] or not node.facts["gpus"]:
        return None
    if not seen["script"]:
        evidence, remedy = settings["aiter_warmup_script"] or "", "Set aiter_warmup_script to a file on the target."
        step.findings.append(Finding("aiter_warmup_failed", "warning", "there is no warm-up script", evidence, remedy))
        return None
    require_trusted(node, seen["script"], seen.get("script_owner"))
    key, last = digest([kernels, seen["script"]]), seen["warmup"] or {}
    if last.get("key") == key and last.get("error"):
        summary = "AITER's warm-up failed, so the first jobs compile their own kernels"
        remedy = "Mend the cause and run with gpufabric_force=true, or set aiter_warmup=false."
        step.findings.append(Finding("aiter_warmup_failed", "warning", summary, str(last["error"]), remedy))
    return {
        "key": key,
        "script": seen["script"],
        "python": python["executable"],
        "uid": python["uid"],
        "env": {"SGLANG_USE_AITER": "1", "GPU_ARCHS": ";".join(kernels["built_for"]["archs"])},
        "timeout": settings["aiter_warmup_timeout"],
        "again": bool(settings["gpufabric_force"] and last.get("error")) or node.rebuilds("aiter"),
    }


def _kernel_drift(seen: dict[str, Any], built_for: dict[str, Any], clear: bool, warmup: dict[str, Any] | None) -> str:
    for path, found in seen["jit"].items():
        if is_stale(found, built_for):
            return f"the kernels in {path} are stale"
        if clear and (found["kernels"] or found["locks"]):
            return "aiter_clear_kernels is set"
    return "it is not warmed up" if warmup and (seen["warmup"] or {}).get("key") != warmup["key"] else ""
