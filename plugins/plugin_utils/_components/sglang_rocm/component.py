"""SGLang and its kernel package for ROCm, from a checkout on the target."""

from __future__ import annotations

import re
from collections.abc import Iterator, Sequence
from pathlib import PurePosixPath
from typing import Any

from ....module_utils._components.sglang_rocm.observe import KERNEL_FOLDERS, PROJECT_FILE
from ....module_utils._facts.python_probe import normalize
from ....module_utils._python.layout import LeadingLayout
from ..._config.settings import SettingError, words
from ..._model.component import Artifact, Component, Conflict, Node, Step, digest
from ..._recipes.builds import artifact, require_toolkit, uv_source
from ..._recipes.rocm_unversioned import as_first_read
from ..._recipes.sources import Source
from ..._recipes.trust import require_trusted

# For a checkout that does not list its own: those of setup_rocm.py at 1604923.
ARCHS = ("gfx942", "gfx950", "gfx1100", "gfx1101", "gfx1102", "gfx1200", "gfx1201", "gfx1250")


class SglangRocm(Component):
    name = "sglang_rocm"
    python_level = True
    compiles = True

    def automatic(self, node: Node) -> bool:
        return bool(node.settings["sglang_rocm_checkout"])

    def needs(self, node: Node) -> list[str]:
        return ["python_env"]

    def applies(self, node: Node) -> None:
        node.require_rocm()

    def plan(self, node: Node) -> Step:
        require_toolkit(node)
        python, settings = _rocm_python(node), node.settings
        checkout, seen = _checkout(node)
        arch = _arch(node, seen.get("archs") or ARCHS)
        kernels = _kernels(node, checkout, seen, arch)
        choices = {
            "checkout": checkout,
            "extras": _extras(node, seen["extras"]),
            "editable": settings["sglang_rocm_editable"],
            "build_env": {str(name): str(value) for name, value in settings["sglang_rocm_build_env"].items()},
        }
        release = f"{kernels.name}-{digest([choices, seen['digests']])[:8]}"
        layout = LeadingLayout(python["site_packages"], self.name, release)
        package = {**choices, "artifact": kernels.name, "release": release, "arch": arch, "reinstall": kernels.fresh}
        environment = {key: python[key] for key in ("executable", "site_packages", "uid")}
        return Step(
            f"local-{digest(seen['digests'])[:7]} for {arch}",
            inputs={"release": release, "site_packages": python["site_packages"]},
            evidence={
                "uid": python["uid"],
                "releases": [str(layout.release)],
                "texts": {str(layout.pth): layout.pth_text},
            },
            parameters={"package": package, "environment": {**environment, "uv": uv_source(node)}},
            not_tested=["SGLang's kernels: their library was loaded, and none was run"],
            artifact=kernels,
            in_environment=True,
        )

    def earlier_plans(self, node: Node) -> Iterator[Step]:
        return map(self.plan, as_first_read(node))


def _rocm_python(node: Node) -> dict[str, Any]:
    python = node.target_python
    if not (python["torch"] or {}).get("hip"):
        summary, remedy = f"{python['executable']} has no torch for ROCm", "Set gpufabric_python to one that has."
        raise Conflict("torch_missing", summary, "", remedy)
    return python


def _checkout(node: Node) -> tuple[str, dict[str, Any]]:
    checkout = node.settings["sglang_rocm_checkout"]
    if not checkout or not checkout.startswith("/"):
        raise SettingError("sglang_rocm_checkout must be the absolute path of an SGLang checkout")
    seen = node.seen["components"]["sglang_rocm"]
    if "error" in seen:
        raise SettingError(f"sglang_rocm_checkout {checkout} cannot be used: {seen['error']}")
    require_trusted(node, checkout, seen["owner"])
    return str(PurePosixPath(checkout)), seen


def _arch(node: Node, known: Sequence[str]) -> str:
    """One only: the arch also selects the kernels' FP8 format."""
    given, toolkit = (node.settings["sglang_rocm_arch"] or "").strip().lower(), node.facts["toolkit"]
    archs = sorted({*(gpu["arch"] or "an unknown arch" for gpu in node.facts["gpus"]), *filter(None, [given])})
    if not archs:
        raise Conflict("archs_unknown", "there is no GPU arch to build for", "", "Set sglang_rocm_arch.")
    if len(archs) > 1 or archs[0] not in known:
        summary = f"SGLang's kernels are built for one of {', '.join(known)}, not for {' and '.join(archs)}"
        raise Conflict("arch_unsupported", summary, "", "Unset sglang_rocm_arch." if given else "Skip sglang_rocm.")
    if toolkit["archs"] and archs[0] not in toolkit["archs"]:
        summary = f"ROCm {toolkit['version']} cannot compile for arch {archs[0]}"
        raise Conflict("arch_unsupported", summary, toolkit["home"], "Install a ROCm that can.")
    return str(archs[0])


def _extras(node: Node, offered: list[str]) -> list[str]:
    extras, known = words(node.settings["sglang_rocm_extras"] or []), set(map(normalize, offered))
    for extra in extras:
        if not re.fullmatch(r"\w[\w.-]*", extra) or normalize(extra) not in known:
            raise SettingError(f"sglang_rocm_extras has {extra!r}; {PROJECT_FILE} has {', '.join(offered) or 'none'}")
    return sorted(set(map(normalize, extras)))


def _kernels(node: Node, checkout: str, seen: dict[str, Any], arch: str) -> Artifact:
    if seen["kernel_folder"] not in KERNEL_FOLDERS:  # another node may be given this recipe
        raise ValueError("SGLang has no such folder of kernels")
    content = str(seen["kernel_digest"])
    location = {"type": "path", "path": f"{checkout}/{seen['kernel_folder']}", "is_folder": True, "digest": content}
    return artifact(
        node,
        "sglang_rocm",
        Source(location, content, f"local-{content[:7]}"),
        uses=["os", "toolkit", "python"],
        commands=[
            ["cp", "--remove-destination", "pyproject_rocm.toml", "pyproject.toml"],
            ["@PYTHON@", "setup_rocm.py", "bdist_wheel", "--dist-dir", "@WORK@/output"],
        ],
        env={
            "AMDGPU_TARGET": arch,
            "PYTORCH_ROCM_ARCH": arch,
            "HIP_VISIBLE_DEVICES": "-1",  # setup_rocm.py prefers the builder's own GPU to AMDGPU_TARGET
            "ROCM_HOME": "@TOOLKIT@",
            "ROCM_PATH": "@TOOLKIT@",
        },
        tools=["ninja", "setuptools", "wheel"],
        packages=[] if node.target_python["headers"] else ["python3-dev"],
    )
