"""What the components that install a wheel into the target environment share."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

from ...module_utils._python.layout import FOLDER, Layout
from .._config.versions import major
from .._model.component import Artifact, Conflict, Node, NotUsable, Step, digest
from .archs import build_archs, hardware_archs, number
from .builds import uv_source
from .sources import Source


def require_cuda_torch(node: Node) -> dict[str, Any]:
    python = node.target_python
    torch, toolkit = python["torch"], node.facts["toolkit"]
    if not torch or not torch["cuda"]:
        found = f"has torch {torch['version']}, which is not for CUDA" if torch else "has no torch"
        remedy = "Install a CUDA torch there, or unset gpufabric_python to get an environment that has one."
        raise Conflict("torch_missing", f"{python['executable']} {found}", "", remedy)
    if toolkit and major(torch["cuda"]) != major(toolkit["version"]):
        summary = f"torch {torch['version']} is for CUDA {torch['cuda']}, and the toolkit is CUDA {toolkit['version']}"
        remedy = f"Set gpufabric_cuda_home to a CUDA {major(torch['cuda'])} toolkit, or use a torch for this one."
        raise Conflict("torch_toolkit_mismatch", summary, toolkit["home"], remedy)
    return torch


def require_archs(node: Node, supported: Sequence[str]) -> None:
    unsupported = [arch for arch in hardware_archs(node) if arch not in supported]
    if unsupported:
        raise NotUsable(f"it runs on the archs {', '.join(supported)}, not on {', '.join(unsupported)}")


def compile_archs(node: Node, supported: Sequence[str]) -> list[str]:
    archs = build_archs(node, node.target_python["torch"])
    unsupported = [arch for arch in archs if number(arch) not in supported]
    if unsupported:
        summary, evidence = f"it cannot be built for arch {', '.join(unsupported)}", f"it has {', '.join(supported)}"
        raise Conflict("arch_unsupported", summary, evidence, "Correct gpufabric_archs.")
    return archs


def require_torchs_nvshmem(node: Node) -> str:
    version, theirs = node.steps["nvshmem"].version, node.target_python["nvshmem"]
    if theirs and theirs["version"] != version:
        summary = f"NVSHMEM {version} is not the {theirs['version']} that torch loads, so jobs would fail at start-up"
        raise Conflict("nvshmem_differs_from_torch", summary, theirs["path"], "Unset nvshmem_version.")
    return version


def package_step(
    node: Node,
    component: str,
    version: str,
    source: Source,
    built: Artifact,
    *,
    distributions: Sequence[str],
    modules: Sequence[str],
    libraries: Sequence[str],
    archs: Sequence[str] = (),
    nvshmem: str | None = None,
    import_needs_gpu: bool = False,
    requirements: Sequence[str] = (),
    dependencies: dict[str, Any] | None = None,
    os_packages: Sequence[str] = (),
) -> Step:
    """The first of the libraries must have code for the archs, and link that NVSHMEM."""
    python, toolkit, editable = node.target_python, node.facts["toolkit"], built.recipe["keep_checkout"]
    # Other dependencies make another release of the same build.
    release = f"{built.name}-{digest({**dependencies, 'env': None})[:8]}" if dependencies else built.name
    layout = Layout(python["site_packages"], component, release, editable)
    foreign = _foreign_installs(node, component, distributions)
    proof = {
        "modules": modules,
        "libraries": libraries,
        "archs": [int(number(arch).replace(".", "")) for arch in archs],
        "nvshmem": nvshmem,
        "torch": (python["torch"] or {}).get("version"),
        "import_needs_gpu": import_needs_gpu,
        "driver_stub": toolkit and f"{toolkit['home']}/lib64/stubs/libcuda.so",
        "env": {"CUDA_HOME": toolkit["home"]} if toolkit and toolkit["kind"] == "cuda" else {},
    }
    package = {
        "component": component,
        "artifact": built.name,
        "release": release,
        "dependencies": dependencies,
        "os_packages": os_packages,
        "editable": editable,
        "reinstall": built.fresh,
        "replaces": foreign,
        "requirements": requirements,
        "proof": proof,
    }
    environment = {key: python[key] for key in ("executable", "site_packages", "uid")}
    return Step(
        version,
        inputs={"artifact": release, "site_packages": python["site_packages"], "requirements": requirements},
        evidence={
            "uid": python["uid"],
            "releases": [str(layout.release)],
            "texts": {str(layout.pth): layout.pth_text},
            "paths": [str(layout.checkout)] if layout.checkout else [],
            **({"packages": list(os_packages)} if os_packages else {}),
        },
        parameters={"package": package, "environment": {**environment, "uv": uv_source(node)}},
        not_tested=[f"{modules[0]}'s kernels: its libraries were loaded, and none was run"],
        artifact=built,
        commits=source.commits,
        drift=f"{foreign[0]} is installed over it" if foreign else "",
        in_environment=True,
    )


def foreign_names(node: Node, distributions: Sequence[str]) -> list[str]:
    """Those that the environment has, and not from gpufabric."""
    packages = node.target_python["packages"]
    return [name for name in distributions if name in packages and f"/{FOLDER}/" not in packages[name]["location"]]


def _foreign_installs(node: Node, component: str, distributions: Sequence[str]) -> list[str]:
    packages, foreign = node.target_python["packages"], foreign_names(node, distributions)
    if foreign and not node.settings[f"{component}_replace"]:
        found = packages[foreign[0]]
        summary = f"the environment has {foreign[0]} {found['version']}, which gpufabric did not install"
        remedy = f"Set {component}_replace=true to replace it, or gpufabric_skip={component} to keep it."
        raise Conflict("foreign_install", summary, found["location"], remedy)
    return foreign
