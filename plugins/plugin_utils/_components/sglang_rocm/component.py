"""SGLang and its kernel package for ROCm, from a checkout on the target."""

from __future__ import annotations

import re
from collections.abc import Iterator, Mapping, Sequence
from functools import partial
from pathlib import PurePosixPath
from typing import cast

from ....module_utils._components.sglang_rocm.observe import PROJECT_FILE, Checkout, Observed
from ....module_utils._components.sglang_rocm.records import Choices, SglangPackage
from ....module_utils._components.sglang_rocm.requirements import PROTECTED
from ....module_utils._facts.python_probe import normalize
from ....module_utils._facts.records import Python
from ....module_utils._operations.bundle.records import WheelsOptions
from ....module_utils._python.layout import LeadingLayout
from ..._config.pins import os_packages
from ..._config.settings import SettingError, words
from ..._model.component import Component, Inquiry
from ..._model.node import Scope, Target
from ..._model.refusals import Conflict
from ..._model.step import Artifact, Download, Step, digest
from ..._recipes.builds import artifact, require_build_platform
from ..._recipes.downloads import uv_downloads, wheels_download
from ..._recipes.python_package import environment_of, release_evidence
from ..._recipes.rocm_unversioned import as_first_read
from ..._recipes.sources import local_source
from ..._recipes.trust import require_trusted

# For a checkout that does not list its own: those of setup_rocm.py at 1604923.
ARCHS = ("gfx942", "gfx950", "gfx1100", "gfx1101", "gfx1102", "gfx1200", "gfx1201", "gfx1250")


class SglangRocm(Component):
    name = "sglang_rocm"
    names_sources = True
    install = "wheel"
    observes = Observed
    scope = Scope.ENVIRONMENT
    compiles = True

    def request(self, inquiry: Inquiry) -> Mapping[str, object] | None:
        settings = inquiry.settings
        checkout = settings["sglang_rocm_checkout"]
        return {"checkout": checkout} if checkout and checkout.startswith("/") else None

    def automatic(self, target: Target) -> bool:
        return bool(target.settings["sglang_rocm_checkout"])

    def needs(self, target: Target) -> list[str]:
        return ["python_env"]

    def applies(self, target: Target) -> None:
        target.require_rocm()

    def plan(self, target: Target) -> Step:
        require_build_platform(target)
        python, settings = _rocm_python(target), target.settings
        checkout, observed = _checkout(target)
        arch = _arch(target, observed["archs"] or ARCHS)
        kernels = _kernels(target, checkout, observed, arch)
        choices: Choices = {
            "checkout": checkout,
            "extras": _extras(target, observed["extras"]),
            "editable": settings["sglang_rocm_editable"],
            "build_env": {str(name): str(value) for name, value in settings["sglang_rocm_build_env"].items()},
        }
        release = f"{kernels.name}-{digest([choices, observed['digests']])[:8]}"
        layout = LeadingLayout(python["site_packages"], self.name, release)
        package: SglangPackage = {
            **choices,
            "artifact": kernels.name,
            "release": release,
            "arch": arch,
            "reinstall": kernels.fresh,
        }
        return Step(
            f"local-{digest(observed['digests'])[:7]} for {arch}",
            inputs={"release": release, "site_packages": python["site_packages"]},
            evidence=release_evidence(python, layout),
            parameters={"package": package, "environment": environment_of(target)},
            downloads=partial(_downloads, target, package, observed),
            not_tested=["SGLang's kernels: their library was loaded, and none was run"],
            artifact=kernels,
            in_environment=True,
        )

    def earlier_plans(self, target: Target) -> Iterator[Step]:
        return map(self.plan, as_first_read(target))


def _downloads(target: Target, package: SglangPackage, observed: Checkout) -> Iterator[Download]:
    of, label = [observed["digests"], package["extras"]], "the dependencies of SGLang"
    yield from uv_downloads(target)
    options = WheelsOptions(component="sglang_rocm", project=package, excludes=list(PROTECTED))
    yield wheels_download(target, target.python, [], options, of, label)


def _rocm_python(target: Target) -> Python:
    python = target.require_python()
    if not (python["torch"] and python["torch"]["hip"]):
        summary, remedy = f"{python['executable']} has no torch for ROCm", "Set gpufabric_python to one that has."
        raise Conflict("torch_missing", summary, "", remedy)
    return python


def _checkout(target: Target) -> tuple[str, Checkout]:
    checkout = target.settings["sglang_rocm_checkout"]
    if not checkout or not checkout.startswith("/"):
        raise SettingError("sglang_rocm_checkout must be the absolute path of an SGLang checkout")
    observed = cast(Observed, target.observation["components"]["sglang_rocm"])
    if "error" in observed:
        raise SettingError(f"sglang_rocm_checkout {checkout} cannot be used: {observed['error']}")
    require_trusted(target, checkout, observed["owner"])
    return str(PurePosixPath(checkout)), observed


def _arch(target: Target, known: Sequence[str]) -> str:
    """One only: the arch also selects the kernels' FP8 format."""
    given, toolkit = (target.settings["sglang_rocm_arch"] or "").strip().lower(), target.require_toolkit()
    archs = sorted({*(gpu["arch"] or "an unknown arch" for gpu in target.facts["gpus"]), *filter(None, [given])})
    if not archs:
        raise Conflict("archs_unknown", "there is no GPU arch to build for", "", "Set sglang_rocm_arch.")
    if len(archs) > 1 or archs[0] not in known:
        summary = f"SGLang's kernels are built for one of {', '.join(known)}, not for {' and '.join(archs)}"
        raise Conflict("arch_unsupported", summary, "", "Unset sglang_rocm_arch." if given else "Skip sglang_rocm.")
    if toolkit["archs"] and archs[0] not in toolkit["archs"]:
        summary = f"ROCm {toolkit['version']} cannot compile for arch {archs[0]}"
        raise Conflict("arch_unsupported", summary, toolkit["home"], "Install a ROCm that can.")
    return str(archs[0])


def _extras(target: Target, offered: list[str]) -> list[str]:
    extras, known = words(target.settings["sglang_rocm_extras"] or []), set(map(normalize, offered))
    for extra in extras:
        if not re.fullmatch(r"\w[\w.-]*", extra) or normalize(extra) not in known:
            raise SettingError(f"sglang_rocm_extras has {extra!r}; {PROJECT_FILE} has {', '.join(offered) or 'none'}")
    return sorted(set(map(normalize, extras)))


def _kernels(target: Target, checkout: str, observed: Checkout, arch: str) -> Artifact:
    content, folder = observed["kernel_digest"], f"{checkout}/{observed['kernel_folder']}"
    return artifact(
        target,
        "sglang_rocm",
        local_source({"type": "path", "path": folder, "is_folder": True, "digest": content}, content),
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
        packages=[] if target.require_python()["headers"] else os_packages("python_headers"),
    )
