"""DeepEP: a preset, any commit, or a prebuilt wheel."""

from __future__ import annotations

from collections.abc import Iterator
from typing import Any

from ....module_utils._components.deepep.pins import Preset
from ....module_utils._python.layout import FOLDER
from ..._config.pins import pins
from ..._config.settings import SettingError
from ..._model.component import Artifact, Component, Node, Step
from ..._recipes.archs import hardware_archs
from ..._recipes.builds import Requirements, artifact, build_wheel, cuda_env, require_toolkit
from ..._recipes.compilers import torch_cxx_standard
from ..._recipes.python_package import compile_archs, package_step, require_archs, require_cuda_torch
from .choice import Choice, choose, first_choice, named_preset
from .rules import check_versions, check_wheel, consumer_warnings


class DeepEp(Component):
    name = "deepep"
    python_level = True
    compiles = True

    def needs(self, node: Node) -> list[str]:
        preset = named_preset(node)  # all that is chosen otherwise has NVSHMEM
        return ["python_env", *(["nvshmem"] if not preset or "nvshmem" in preset else [])]

    def applies(self, node: Node) -> None:
        node.require_cuda()
        require_archs(node, pins(self.name)["archs"])

    def plan(self, node: Node) -> Step:
        require_cuda_torch(node)
        return _step(node, choose(node))

    def earlier_plans(self, node: Node) -> Iterator[Step]:
        require_cuda_torch(node)
        if choice := first_choice(node):
            yield _step(node, choice)


def _step(node: Node, choice: Choice) -> Step:
    data, preset, source, prebuilt = pins("deepep"), choice.preset, choice.source, choice.prebuilt
    if prebuilt:
        check_wheel(node, source)
    nvshmem = check_versions(node, preset, source)
    if prebuilt:
        archs, built = hardware_archs(node), artifact(node, "deepep", source, uses=[])
    else:
        require_toolkit(node)
        archs = [] if preset.get("compiles_at_run_time") else compile_archs(node, data["archs"])
        built = _compiled(node, choice, archs)
    wanted = data["requirements"] if prebuilt else preset.get("requirements", ())
    packages = node.target_python["packages"]
    step = package_step(
        node,
        "deepep",
        choice.label,
        source,
        built,
        distributions=data["distributions"],
        modules=["deep_ep"],
        libraries=["deep_ep_cpp*.so|deep_ep/_C*.so"] if prebuilt else preset["libraries"],
        archs=[] if preset.get("compiles_at_run_time") else archs,
        nvshmem=nvshmem,
        import_needs_gpu=prebuilt or "nccl" in preset,
        requirements=[data["requirements"][name] for name in wanted if _lacks(packages, name)],
    )
    step.why = choice.why
    step.findings += consumer_warnings(node, preset, source)
    return step


def _lacks(packages: dict[str, Any], name: str) -> bool:
    """The user's own copy wins; ours lies beside DeepEP and goes with it."""
    return name not in packages or f"/{FOLDER}/" in packages[name]["location"]


def _compiled(node: Node, choice: Choice, archs: list[str]) -> Artifact:
    settings, env, preset = node.settings, cuda_env(node), choice.preset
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
        node,
        "deepep",
        choice.source,
        uses=uses,
        commands=[build_wheel()],
        env=env,
        tools=["ninja", "pip", "setuptools", "wheel"],
        edits=[*settings["deepep_edits"], *_timeout_edits(node, preset)],
        keep_checkout=settings["deepep_editable"],
        requires=_requirements(node, preset),
    )


def _timeout_edits(node: Node, preset: Preset) -> Iterator[dict[str, str]]:
    timeout = node.settings["deepep_cpu_timeout"] or preset.get("cpu_timeout")
    if timeout and "cpu_timeout_macro" not in preset:
        instead = "jobs pass num_cpu_timeout_secs to EPBuffer"
        raise SettingError(f"deepep_cpu_timeout is set, but DeepEP {preset['name']} compiles none in: {instead}")
    if timeout:
        path, macro = preset["cpu_timeout_macro"]
        upstream = pins("deepep")["upstream_cpu_timeout"]
        yield {"path": path, "find": f"#define {macro} {upstream}\n", "replace": f"#define {macro} {timeout}\n"}


def _requirements(node: Node, preset: Preset) -> Requirements:
    build = {"cxx_standard": torch_cxx_standard(node.target_python["torch"]), **preset["build"]}
    return Requirements(
        **{**build, "headers": [*build["headers"], "Python.h"]},
        torch=True,
        other_sources={path: f"Set deepep_preset to {names}." for path, names in preset["never_has"].items()},
    )
