"""Which NVSHMEM a node gets, and from where."""

from __future__ import annotations

import re
from typing import Any

from ....module_utils._base.finding import Finding
from ..._config.pins import pins
from ..._config.settings import SettingError, checksum, plain_version
from ..._config.versions import major, satisfies
from ..._model.component import Component, Conflict, Node, NotUsable, Step
from ..._recipes.builds import artifact
from ..._recipes.sources import chosen_source
from .build import built_nvshmem, source_of, uses_gdrcopy


class Nvshmem(Component):
    name = "nvshmem"
    python_level = True

    def needs(self, node: Node) -> list[str]:
        kernel = node.seen["kernel"]
        theirs = kernel["gdrapi_header"] and not node.seen["components"]["gdrcopy"]["is_ours"]
        from_source = node.settings["nvshmem_from"] in ("source", "auto")
        return ["gdrcopy"] if from_source and uses_gdrcopy(node) and not theirs else []

    def applies(self, node: Node) -> None:
        node.require_cuda()

    def plan(self, node: Node) -> Step:
        theirs = (node.python or {}).get("nvshmem")
        version = plain_version("nvshmem_version", node.settings["nvshmem_version"])
        version = (
            version
            or plain_version("torch's NVSHMEM", (theirs or {}).get("version"))
            or pins(self.name)["default_version"]
        )
        origin = _origin(node, version, theirs)
        cuda = _cuda_major(node, theirs if origin == "torch" else None)
        step = Step(version, inputs={}, evidence={})
        name, source = f"{version}-cu{cuda}-{origin}", _source(node, step, origin, cuda)
        if step.artifact:
            name += f"-{step.artifact.name[-8:]}"
        elif node.settings["nvshmem_checksum"] and origin != "torch":
            name += f"-{source['sha256'][:8]}"
        home = f"{node.prefix}/nvshmem"
        step.inputs = {"release": name}
        step.evidence = {"releases": [f"{home}/{name}"], "links": {f"{home}/current": name}}
        step.parameters = {"source": source, "origin": origin, "path": f"{home}/{name}"}
        step.parameters["reinstall"] = bool(step.artifact and step.artifact.fresh)
        step.gentle = self.name not in node.seen["receipts"] and not step.artifact
        step.needs = ["python_env"] if node.expected_python else []
        if theirs and theirs["version"] != version:
            summary = f"NVSHMEM {version} differs from the {theirs['version']} that torch loads"
            remedy = "Unset nvshmem_version. Code built against one version fails at start-up with the other."
            step.findings.append(Finding("nvshmem_differs_from_torch", "warning", summary, theirs["path"], remedy))
        return step


def _origin(node: Node, version: str, theirs: dict[str, Any] | None) -> str:
    settings = node.settings
    file = settings["nvshmem_url"] or settings["nvshmem_src"] or settings["nvshmem_remote_src"]
    for_source = [name for name in ("patches", "options", "ref", "repo") if settings[f"nvshmem_{name}"]]
    for_source += ["profile"] if settings["nvshmem_profile"] != "ibgda" else []
    if settings["nvshmem_from"] != "auto":
        if for_source and settings["nvshmem_from"] != "source":
            raise SettingError(f"nvshmem_{for_source[0]} needs nvshmem_from=source")
        return settings["nvshmem_from"]
    if for_source:
        return "source"
    if file:
        return "wheel" if file.partition("?")[0].endswith(".whl") else "archive"
    if "pplx" in node.wanted:
        return "archive"
    return "torch" if theirs and theirs["version"] == version else "wheel"


def _source(node: Node, step: Step, origin: str, cuda: int) -> dict[str, Any]:
    if origin == "torch":
        return _torch_copy(node, step.version)
    if origin == "source":
        source = source_of(node, step.version)
        step.artifact, step.commits = built_nvshmem(node, source), source.commits
        return {"type": "artifact", "name": step.artifact.name}
    chosen = chosen_source(node, "nvshmem")
    if chosen is None:
        return _download(node, origin, step.version, cuda)
    if chosen.location["type"] == "url":
        return chosen.location
    if chosen.location["is_folder"]:
        raise SettingError("nvshmem_src or nvshmem_remote_src names a folder; set nvshmem_from=source to build it")
    step.artifact = artifact(node, "nvshmem", chosen, uses=[])
    return {"type": "artifact", "name": step.artifact.name, "file": chosen.file_name}


def _cuda_major(node: Node, theirs: dict[str, Any] | None) -> int:
    if theirs and (suffix := re.search(r"-cu(\d+)$", theirs["distribution"])):
        return int(suffix[1])
    torch = (node.python or {}).get("torch")
    cuda = (node.facts["toolkit"] or {}).get("version") or (torch or {}).get("cuda")
    if not cuda:
        raise NotUsable("no CUDA toolkit was found", "Install one, or set gpufabric_cuda_home.")
    return major(cuda)


def _torch_copy(node: Node, version: str) -> dict[str, Any]:
    theirs = (node.python or {}).get("nvshmem")
    if not theirs or theirs["version"] != version:
        found = f"it has {theirs['version']}" if theirs else "it has none"
        summary = f"nvshmem_from is torch, but the Python environment has no NVSHMEM {version}"
        raise Conflict("nvshmem_not_in_torch", summary, found, "Set gpufabric_python, or nvshmem_from=wheel.")
    return {"type": "folder", "path": theirs["path"], "uid": node.target_python["uid"]}


def _download(node: Node, origin: str, version: str, cuda: int) -> dict[str, Any]:
    data, cpu = pins("nvshmem"), node.facts["os"]["machine"]
    first = data["first_version"].get(cuda, "0" if cuda > max(data["first_version"]) else None)
    if first is None or not satisfies(version, f">={first}") or cpu not in data["archive_platforms"]:
        summary = f"there is no NVSHMEM {version} binary for CUDA {cuda} on {cpu}"
        remedy = f"Set nvshmem_version to {first} or later." if first else "Use a toolkit of CUDA 12 or later."
        raise Conflict("nvshmem_unavailable", summary, "", remedy)
    sha256 = checksum("nvshmem_checksum", node.settings["nvshmem_checksum"])
    sha256 = sha256 or data[f"{origin}_sha256"].get(f"{version}/{cuda}/{cpu}")
    if origin == "wheel":
        project = f"nvidia-nvshmem-cu{cuda}"
        return {"type": "wheel", "project": project, "version": version, "tags": [cpu], "sha256": sha256}
    base, platform = data["redistributions"], data["archive_platforms"][cpu]
    url = f"{base}/libnvshmem/{platform}/libnvshmem-{platform}-{version}_cuda{cuda}-archive.tar.xz"
    return {"type": "url", "url": url, "sha256": sha256, "manifest": f"{base}/redistrib_{version}.json"}
