"""What the components that install a wheel into the target environment share."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from dataclasses import replace
from functools import cache, partial
from typing import cast

from ...module_utils._facts.records import Python
from ...module_utils._observation.records import ModuleRequest
from ...module_utils._operations.bundle.records import WheelsOptions
from ...module_utils._python.layout import FOLDER, TORCH_PACKAGES, Layout
from ...module_utils._python.records import Dependencies, Environment, Package
from ...module_utils._receipts.records import Evidence
from .._config.versions import major
from .._model.effects import Effects
from .._model.node import Target
from .._model.refusals import Conflict, NotUsable
from .._model.step import Artifact, Download, Step, digest
from .archs import build_archs, hardware_archs, number
from .builds import interpreter_of, uv_source
from .downloads import lone_wheel_download, os_package_downloads, uv_downloads, wheels_download
from .sources import Source
from .toolchain import toolkit_version


def require_cuda_torch(target: Target) -> str:
    """Returns the CUDA version that it is for."""
    python = target.require_python()
    torch, toolkit = python["torch"], target.facts["toolkit"]
    if not torch or not torch["cuda"]:
        found = f"has torch {torch['version']}, which is not for CUDA" if torch else "has no torch"
        remedy = "Install a CUDA torch there, or unset gpufabric_python to get an environment that has one."
        raise Conflict("torch_missing", f"{python['executable']} {found}", "", remedy)
    if toolkit and major(torch["cuda"]) != major(toolkit_version(toolkit)):
        summary = f"torch {torch['version']} is for CUDA {torch['cuda']}, and the toolkit is CUDA {toolkit['version']}"
        remedy = f"Set gpufabric_cuda_home to a CUDA {major(torch['cuda'])} toolkit, or use a torch for this one."
        raise Conflict("torch_toolkit_mismatch", summary, toolkit["home"], remedy)
    return torch["cuda"]


def require_archs(target: Target, supported: Sequence[str]) -> None:
    unsupported = [arch for arch in hardware_archs(target) if arch not in supported]
    if unsupported:
        raise NotUsable(f"it runs on the archs {', '.join(supported)}, not on {', '.join(unsupported)}")


def compile_archs(target: Target, supported: Sequence[str]) -> list[str]:
    archs = build_archs(target, target.require_python()["torch"])
    unsupported = [arch for arch in archs if number(arch) not in supported]
    if unsupported:
        summary, evidence = f"it cannot be built for arch {', '.join(unsupported)}", f"it has {', '.join(supported)}"
        raise Conflict("arch_unsupported", summary, evidence, "Correct gpufabric_archs.")
    return archs


def require_torchs_nvshmem(target: Target) -> str:
    version, theirs = target.steps["nvshmem"].version, target.require_python()["nvshmem"]
    if theirs and theirs["version"] != version:
        summary = f"NVSHMEM {version} is not the {theirs['version']} that torch loads, so jobs would fail at start-up"
        raise Conflict("nvshmem_differs_from_torch", summary, theirs["path"], "Unset nvshmem_version.")
    return version


def wheel_package(
    target: Target,
    component: str,
    built: Artifact,
    *,
    distributions: Sequence[str],
    modules: Sequence[str],
    libraries: Sequence[str],
    archs: Sequence[str] = (),
    nvshmem: str | None = None,
    import_needs_gpu: bool = False,
    requirements: Sequence[str] = (),
    dependencies: Dependencies | None = None,
    os_packages: Sequence[str] = (),
) -> Package:
    """The first of the libraries must have code for the archs, and link that NVSHMEM."""
    torch, toolkit = target.require_python()["torch"], target.facts["toolkit"]
    return {
        "component": component,
        "artifact": built.name,
        # Other dependencies make another release of the same build.
        "release": f"{built.name}-{digest({**dependencies, 'env': None})[:8]}" if dependencies else built.name,
        "dependencies": dependencies,
        "os_packages": list(os_packages),
        "editable": built.recipe["keep_checkout"],
        "reinstall": built.fresh,
        "replaces": _foreign_installs(target, component, distributions),
        "requirements": list(requirements),
        "proof": {
            "modules": list(modules),
            "libraries": list(libraries),
            "archs": [int(number(arch).replace(".", "")) for arch in archs],
            "nvshmem": nvshmem,
            "torch": torch["version"] if torch else None,
            "import_needs_gpu": import_needs_gpu,
            "driver_stub": f"{toolkit['home']}/lib64/stubs/libcuda.so" if toolkit else None,
            "env": {"CUDA_HOME": toolkit["home"]} if toolkit and toolkit["kind"] == "cuda" else {},
        },
    }


_layout = cache(Layout)  # like nodes have the same, and paths are slow to make


def package_step(target: Target, version: str, source: Source, built: Artifact, package: Package) -> Step:
    python, proof, foreign = target.require_python(), package["proof"], package["replaces"]
    layout = _layout(python["site_packages"], package["component"], package["release"], package["editable"])
    evidence = release_evidence(python, layout)
    evidence["paths"] = [str(layout.checkout)] if layout.checkout else []
    if package["os_packages"]:
        evidence["packages"] = package["os_packages"]
    linked = {"torch": proof["torch"], "nvshmem": proof["nvshmem"]}
    step = Step(
        version,
        {
            "artifact": package["release"],
            "site_packages": python["site_packages"],
            "requirements": package["requirements"],
        },
        evidence,
        parameters={"package": package, "environment": environment_of(target)},
        artifact=built,
        commits=source.commits,
        unproven=f"{proof['modules'][0]}'s kernels: its libraries were loaded, and none was run",
        drift=f"{foreign[0]} is installed over it" if foreign else "",
        in_environment=True,
        release=None if foreign or package["reinstall"] else str(layout.release),
        effects=Effects(actions=[f"uninstall the environment's own {name}" for name in foreign]),
        built_for={name: version for name, version in linked.items() if version},
    )
    step.downloads = partial(_downloads, target, step, str(layout.release))
    return step


def module_request(component: str, installed: bool, name: str, needs_gpu: bool, *extensions: str) -> ModuleRequest:
    folder = f"/{FOLDER}/{component}/" if installed else None
    return ModuleRequest(name=name, needs_gpu=needs_gpu, extensions=list(extensions), folder=folder)


def release_evidence(python: Python, layout: Layout) -> Evidence:
    return {"uid": python["uid"], "releases": [str(layout.release)], "texts": {str(layout.pth): layout.pth_text}}


def environment_of(target: Target) -> Environment:
    return {**interpreter_of(target.require_python()), "uv": uv_source(target)}


def _downloads(target: Target, step: Step, release: str) -> Iterator[Download]:
    """From the step, whose parts like nodes share."""
    built, package = cast(Artifact, step.artifact), cast(Package, step.parameters["package"])
    yield from os_package_downloads(target, package["os_packages"])
    if package["replaces"] or package["requirements"] or package["dependencies"]:
        yield from uv_downloads(target)
    wheels = [lone_wheel_download(target, one) for one in package["requirements"]]
    if wanted := package["dependencies"]:
        of, label = (
            [[built.inputs["source"], built.inputs["patches"]], wanted],
            f"the dependencies of {package['component']}",
        )
        options = WheelsOptions(
            artifact=built.name, dependencies=wanted, env=wanted["env"], excludes=list(TORCH_PACKAGES)
        )
        wheels.append(wheels_download(target, target.python, wanted["also"], options, of, label))
    yield from (replace(one, unless={} if package["reinstall"] else {"release": release}) for one in wheels)


def foreign_names(target: Target, distributions: Sequence[str]) -> list[str]:
    """Those that the environment has, and not from gpufabric."""
    packages = target.require_python()["packages"]
    return [name for name in distributions if name in packages and f"/{FOLDER}/" not in packages[name]["location"]]


def _foreign_installs(target: Target, component: str, distributions: Sequence[str]) -> list[str]:
    packages, foreign = target.require_python()["packages"], foreign_names(target, distributions)
    if foreign and not target.settings[f"{component}_replace"]:
        found = packages[foreign[0]]
        summary = f"the environment has {foreign[0]} {found['version']}, which gpufabric did not install"
        remedy = f"Set {component}_replace=true to replace it, or gpufabric_skip={component} to keep it."
        raise Conflict("foreign_install", summary, found["location"], remedy)
    return foreign
