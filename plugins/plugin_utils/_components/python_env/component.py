"""The Python environment that the other components install into."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import replace
from functools import partial

from ....module_utils._base.homes import home_of
from ....module_utils._base.problem import Problem
from ....module_utils._components.python_env.records import Move, NcclPin, TorchPin
from ....module_utils._facts.records import NvidiaWheel, Python
from ....module_utils._python.layout import users_folder
from ..._config.pins import common_pins
from ..._config.settings import ENVIRONMENTS, plain_version
from ..._config.versions import major, satisfies, version_numbers
from ..._model.component import Component
from ..._model.effects import Effects
from ..._model.node import Scope, Target, torch_version
from ..._model.refusals import Conflict, NotUsable
from ..._model.step import Download, Step
from ..._recipes.archs import hardware_archs
from ..._recipes.builds import require_build_platform, uv_source
from ..._recipes.downloads import lone_wheel_download, uv_downloads, wheels_download
from ..._recipes.toolchain import toolkit_major, toolkit_version


class PythonEnv(Component):
    name = "python_env"
    is_early = True
    remembered = ("python_env_torch", "python_env_torch_index_url", "python_env_nccl")
    scope = Scope.ENVIRONMENT
    joins_environment = True

    def automatic(self, target: Target) -> bool:
        return bool(target.settings["gpufabric_python"]) or target.has_cuda

    def plan(self, target: Target) -> Step:
        _refuse_a_second(target)
        torch = None if target.settings["gpufabric_python"] else _pinned_torch(target)
        found = target.facts["python"]
        drift = _torch_drift(found, torch["version"]) if torch else ""
        future = _expected(target, torch) if torch and drift else None
        python, installs_torch = future or found, future is not None
        if not python:
            raise NotUsable("gpufabric_python does not run")
        nccl = _nccl(target, python, installs_torch)
        if nccl and python["nccl"] and python["nccl"]["version"] != nccl["version"]:
            drift = drift or f"NCCL is {python['nccl']['version']}, and not {nccl['version']}"
            future = {**python, "nccl": {**python["nccl"], "version": nccl["version"]}}
        registration = _registration(target, python)
        paths = [python["executable"], *([f"{python['site_packages']}/torch/lib/libtorch_python.so"] if torch else [])]
        move = _move(target)
        return Step(
            f"torch {str(python['torch']['version']).partition('+')[0]}" if python["torch"] else "without torch",
            inputs={"python": python["executable"], "torch": torch, "nccl": nccl, "registration": registration},
            evidence={"uid": python["uid"], "paths": paths, "texts": registration},
            parameters={"uv": uv_source(target), "move": move},
            downloads=partial(_downloads, target, torch, nccl, [] if installs_torch else paths, in_place=not drift),
            drift=drift or (f"it becomes the environment {target.environment_name}" if move else ""),
            safe_while_busy=not drift or not found,
            in_environment=True,
            adds_packages=bool(torch),
            changes_facts=bool(drift or move),
            future_python=future,
            effects=_effects(target, python, torch if installs_torch else None, nccl if drift else None),
        )


def _effects(target: Target, python: Python, torch: TorchPin | None, nccl: NcclPin | None) -> Effects:
    """torch and nccl are what it would install."""
    wheels = [f"torch {torch['version']}", *torch["packages"]] if torch else []
    wheels += [f"{nccl['project']} {nccl['version']}"] if nccl else []
    if wheels:
        return Effects(actions=[f"install {', '.join(wheels)} into {python['prefix']}"])
    if target.settings["gpufabric_python"] and PythonEnv.name not in target.receipts:
        yours = f"torch {str(python['torch']['version']).partition('+')[0]}" if python["torch"] else "environment"
        return Effects(note=f"uses your {yours}, unchanged")
    return Effects()


def _move(target: Target) -> Move | None:
    """Its own receipt goes last, since that tells where the others are."""
    if not (source := target.observation.get("moves_from")):
        return None
    names = sorted(target.observation.get("moving", ()), key=PythonEnv.name.__eq__)
    return {"source": home_of(target.prefix, source), "components": names}


def _refuse_a_second(target: Target) -> None:
    applied, settings = target.observation.get("applied"), target.settings
    if not applied or settings["gpufabric_python"] or settings["python_env_second"]:
        return
    for name in ("gpufabric_container", "gpufabric_python", ENVIRONMENTS):
        if (value := applied["values"].get(name)) and not settings[name]:
            value = ",".join(value) if isinstance(value, dict) else value
            summary = f"{name} is not set, so this run would set up a second environment in {target.home}/venv"
            remedy = f"Set {name} as before. If you do want a second environment, set python_env_second=true once."
            raise Problem("setting_forgotten", summary, f"the node was set up with {name}={value}", remedy)


def _downloads(
    target: Target, torch: TorchPin | None, nccl: NcclPin | None, torchs_files: list[str], in_place: bool
) -> Iterator[Download]:
    """A node that still has torchs_files needs no torch."""
    if torch or nccl:
        yield from uv_downloads(target)
    if torch:
        wanted, cuda = [f"torch=={torch['version']}", *torch["packages"]], str(toolkit_major(target))
        wheels = wheels_download(target, None, wanted, {"index_url": torch["index_url"]}, of=cuda)
        yield replace(wheels, unless={"paths": torchs_files} if torchs_files else {})
    if nccl:
        wheels = lone_wheel_download(target, f"{nccl['project']}=={nccl['version']}")
        yield replace(wheels, in_place=in_place)


def _pinned_torch(target: Target) -> TorchPin:
    if not target.has_cuda:
        raise NotUsable("it makes environments only for CUDA", "Set gpufabric_python to one that has torch.")
    cuda, data = major(toolkit_version(require_build_platform(target))), common_pins("python")
    pin = data["torch"].get(cuda, {"version": None, "index_url": {}})
    version = plain_version("python_env_torch", target.settings["python_env_torch"]) or pin["version"]
    base = target.observation["base_python"]["version"]
    if not version or not satisfies(base, data["torch_needs_python"]):
        remedy = "Set python_env_torch, or gpufabric_python."
        raise Conflict("torch_unpinned", f"no torch is pinned for CUDA {cuda} and Python {base}", "", remedy)
    index_url = target.settings["python_env_torch_index_url"] or pin["index_url"].get(target.facts["os"]["machine"])
    return {"version": version, "packages": ["numpy"], "index_url": index_url}


def _torch_drift(found: Python | None, wanted: str) -> str:
    installed = torch_version(found)
    if not installed:
        return "torch is missing"
    return "" if version_numbers(installed) == version_numbers(wanted) else f"torch {installed} is installed"


def _expected(target: Target, torch: TorchPin) -> Python:
    """The environment as it will be, so that the others can be refused before it is made. It is then read anew."""
    cuda, base = toolkit_major(target), target.observation["base_python"]["version"]
    pin = common_pins("python")["torch"].get(cuda, {})
    short = ".".join(map(str, version_numbers(base)[:2]))
    site = f"{target.home}/venv/lib/python{short}/site-packages"
    libraries: dict[str, NvidiaWheel] = {
        name: {"version": pin[name], "distribution": f"nvidia-{name}-cu{cuda}", "path": f"{site}/nvidia/{name}"}
        for name in ("nvshmem", "nccl")
        if pin.get("version") == torch["version"]
    }
    return {
        "nvshmem": libraries.get("nvshmem"),
        "nccl": libraries.get("nccl"),
        "deepep": None,
        "prefix": f"{target.home}/venv",
        "kind": "venv",
        "externally_managed": False,
        "executable": f"{target.home}/venv/bin/python",
        "version": base,
        "abi": f"cp{short.replace('.', '')}",
        "site_packages": site,
        "uid": 0,
        "owner": "root",
        "shared": None,
        "headers": False,
        "packages": {},
        "torch": {"version": torch["version"], "cuda": f"{cuda}.0", "hip": None, "archs": None, "requires": {}},
    }


def _nccl(target: Target, python: Python, installs_torch: bool) -> NcclPin | None:
    version = plain_version("python_env_nccl", target.settings["python_env_nccl"])
    if version and not python["nccl"]:
        if installs_torch:
            return None  # a torch that is not the pinned one: its NCCL is known once it is installed
        raise Conflict("nccl_missing", "python_env_nccl is set, but torch has no NCCL wheel", "", "Unset it.")
    return {"project": python["nccl"]["distribution"], "version": version} if version and python["nccl"] else None


def _registration(target: Target, python: Python) -> dict[str, str]:
    if not python["shared"]:
        return {}
    return {
        str(users_folder(python["site_packages"]) / target.node.registered_name): " ".join(hardware_archs(target))
        + "\n"
    }
