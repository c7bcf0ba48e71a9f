"""The Python environment that the other components install into."""

from __future__ import annotations

import re
from typing import Any

from ....module_utils._python.layout import users_folder
from ..._config.pins import common_pins
from ..._config.settings import plain_version
from ..._config.versions import major, release, satisfies
from ..._model.component import Component, Conflict, Node, NotUsable, Step
from ..._recipes.archs import hardware_archs
from ..._recipes.builds import require_toolkit, uv_source


class PythonEnv(Component):
    name = "python_env"
    python_level = True

    def automatic(self, node: Node) -> bool:
        return bool(node.settings["gpufabric_python"]) or node.has_cuda

    def plan(self, node: Node) -> Step:
        torch = None if node.settings["gpufabric_python"] else _pinned_torch(node)
        found = node.facts["python"]
        drift = _torch_drift(found, torch["version"]) if torch else ""
        if torch and drift:
            node.expected_python = _expected(node, torch)
        python = node.python
        if not python:
            raise NotUsable("gpufabric_python does not run")
        nccl = _nccl(node, python)
        if nccl and python["nccl"]["version"] != nccl["version"]:
            drift = drift or f"NCCL is {python['nccl']['version']}, and not {nccl['version']}"
            node.expected_python = {**python, "nccl": {**python["nccl"], "version": nccl["version"]}}
        registration = _registration(node, python)
        paths = [python["executable"], *([f"{python['site_packages']}/torch/lib/libtorch_python.so"] if torch else [])]
        return Step(
            f"torch {python['torch']['version'].partition('+')[0]}" if python["torch"] else "without torch",
            inputs={"python": python["executable"], "torch": torch, "nccl": nccl, "registration": registration},
            evidence={"uid": python["uid"], "paths": paths, "texts": registration},
            parameters={"uv": uv_source(node), "changes_facts": bool(drift)},
            drift=drift,
            gentle=not drift or not found,
            in_environment=True,
        )


def _pinned_torch(node: Node) -> dict[str, Any]:
    if not node.has_cuda:
        raise NotUsable("it makes environments only for CUDA", "Set gpufabric_python to one that has torch.")
    cuda, data = major(require_toolkit(node)["version"]), common_pins("python")
    pin = data["torch"].get(cuda, {"version": None, "index_url": {}})
    version = plain_version("python_env_torch", node.settings["python_env_torch"]) or pin["version"]
    base = node.seen["base_python"]["version"]
    if not version or not satisfies(base, data["torch_needs_python"]):
        remedy = "Set python_env_torch, or gpufabric_python."
        raise Conflict("torch_unpinned", f"no torch is pinned for CUDA {cuda} and Python {base}", "", remedy)
    index_url = node.settings["python_env_torch_index_url"] or pin["index_url"].get(node.facts["os"]["machine"])
    return {"version": version, "packages": ["numpy"], "index_url": index_url}


def _torch_drift(found: dict[str, Any] | None, wanted: str) -> str:
    installed = found and found["torch"] and found["torch"]["version"]
    if not installed:
        return "torch is missing"
    return "" if release(installed) == release(wanted) else f"torch {installed} is installed"


def _expected(node: Node, torch: dict[str, Any]) -> dict[str, Any]:
    """The environment as it will be, so that the others can be refused before it is made. It is then read anew."""
    cuda, base = major(node.facts["toolkit"]["version"]), node.seen["base_python"]["version"]
    pin = common_pins("python")["torch"].get(cuda, {})
    short = ".".join(map(str, release(base)[:2]))
    site = f"{node.prefix}/venv/lib/python{short}/site-packages"
    libraries = {
        name: {"version": pin[name], "distribution": f"nvidia-{name}-cu{cuda}", "path": f"{site}/nvidia/{name}"}
        for name in ("nvshmem", "nccl")
        if pin.get("version") == torch["version"]
    }
    return {
        **{"nvshmem": None, "nccl": None, **libraries},
        "executable": f"{node.prefix}/venv/bin/python",
        "version": base,
        "abi": f"cp{short.replace('.', '')}",
        "site_packages": site,
        "uid": 0,
        "owner": "root",
        "shared": None,
        "headers": False,
        "packages": {},
        "torch": {"version": torch["version"], "cuda": f"{cuda}.0", "hip": None, "archs": None},
    }


def _nccl(node: Node, python: dict[str, Any]) -> dict[str, str] | None:
    version = plain_version("python_env_nccl", node.settings["python_env_nccl"])
    if version and not python["nccl"]:
        if node.expected_python:
            return None  # a torch that is not the pinned one: its NCCL is known once it is installed
        raise Conflict("nccl_missing", "python_env_nccl is set, but torch has no NCCL wheel", "", "Unset it.")
    return {"project": python["nccl"]["distribution"], "version": version} if version else None


def _registration(node: Node, python: dict[str, Any]) -> dict[str, str]:
    if not python["shared"]:
        return {}
    return {str(users_folder(python["site_packages"]) / registered_name(node)): " ".join(hardware_archs(node)) + "\n"}


def registered_name(node: Node) -> str:
    return re.sub(r"[^A-Za-z0-9-]", "_", node.facts["os"]["hostname"])
