"""What is wrong with a node before any component is considered. An error here leaves the node unchanged."""

from __future__ import annotations

from collections.abc import Iterator

from ...module_utils._base.files import untrusted
from ...module_utils._base.finding import Finding
from ...module_utils._checks.preflight import judge_gpus
from .._model.node import Node


def preflight(node: Node) -> list[Finding]:
    """These guard changes, so a crash is not caught here: it stops the node's plan."""
    return [*judge_gpus(node.environment.observation, node.settings["gpufabric_require_gpu"]), *_named_paths(node)]


def _named_paths(node: Node) -> Iterator[Finding]:
    facts, python, cuda_home = node.facts, node.settings["gpufabric_python"], node.settings["gpufabric_cuda_home"]
    if node.environment.observation["prefix_untrusted"]:
        yield untrusted(node.environment.prefix, node.environment.observation["prefix_untrusted"]).finding
    if python and not facts["python"]:
        summary = f"gpufabric_python names {python}, which cannot be used"
        remedy = "Set it to a Python that runs on the node, such as /opt/venv/bin/python, or unset it."
        yield Finding("python_unusable", "error", summary, facts["unknown"].get("python", ""), remedy)
    if cuda_home and not facts["toolkit"]:
        summary = f"gpufabric_cuda_home names {cuda_home}, which cannot be used"
        remedy = "Set it to the folder that holds bin/nvcc, such as /usr/local/cuda, or unset it."
        yield Finding("toolkit_unusable", "error", summary, facts["unknown"].get("toolkit", ""), remedy)
