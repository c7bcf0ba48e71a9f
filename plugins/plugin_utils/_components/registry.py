"""Every component, in the order in which they are applied. roles/gpufabric/tasks/apply.yml follows it."""

from __future__ import annotations

from collections.abc import Mapping
from typing import Any

from .._config.settings import known_words
from .._model.component import Component, Node
from .aiter.component import Aiter
from .deepep.component import DeepEp
from .extras.component import Extras
from .gdrcopy.component import GdrCopy
from .gpu_clocks.component import GpuClocks
from .gpudirect.component import GpuDirect
from .job_env.component import JobEnv
from .mscclpp.component import Mscclpp
from .nvshmem.component import Nvshmem
from .pplx.component import Pplx
from .python_env.component import PythonEnv
from .rdma.component import Rdma
from .sglang_rocm.component import SglangRocm
from .ssh_mesh.component import SshMesh

COMPONENTS: dict[str, Component] = {
    component.name: component
    for component in (
        Rdma(),
        GpuDirect(),
        GdrCopy(),
        PythonEnv(),
        Nvshmem(),
        DeepEp(),
        Pplx(),
        Mscclpp(),
        Aiter(),
        SglangRocm(),
        Extras(),
        GpuClocks(),
        JobEnv(),
        SshMesh(),
    )
}


def asked_and_skipped(settings: Mapping[str, Any]) -> tuple[list[str], set[str]]:
    """Raises SettingError where any setting names a component that does not exist."""
    asked = known_words("gpufabric_components", settings.get("gpufabric_components", []), ["auto", "none", *COMPONENTS])
    skipped = set(known_words("gpufabric_skip", settings.get("gpufabric_skip", []), COMPONENTS))
    known_words("gpufabric_rebuild", settings.get("gpufabric_rebuild", []), COMPONENTS)
    return asked, skipped


def select(node: Node) -> None:
    """Fill node.selected, and node.named with those of them that the user asked for, directly or as a need."""
    settings = node.settings
    asked, skipped = asked_and_skipped(settings)
    named = (set(asked) & set(COMPONENTS)) - skipped
    automatic = {name for name, component in COMPONENTS.items() if "auto" in asked and component.automatic(node)}
    chosen = node.wanted = (automatic - skipped) | named
    if node.builder == "only":  # it gets what builds need, and nothing that they make
        chosen = {need for name in chosen if COMPONENTS[name].compiles for need in COMPONENTS[name].needs(node)}
        chosen, named = chosen - skipped, set()
    node.selected = _with_needs(node, chosen, skipped)
    # A slice gets the whole workflow's settings, so it leaves a named mesh to the unsliced job instead of failing.
    node.named = set(_with_needs(node, named, skipped)) - ({"ssh_mesh"} if settings["gpufabric_sliced"] else set())


def _with_needs(node: Node, names: set[str], skipped: set[str]) -> list[str]:
    names = set(names)
    for name in reversed(COMPONENTS):
        if name in names:
            names.update(set(COMPONENTS[name].needs(node)) - skipped)
    return [name for name in COMPONENTS if name in names]
