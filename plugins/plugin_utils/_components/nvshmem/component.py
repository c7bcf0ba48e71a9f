"""Which NVSHMEM a node gets, and from where."""

from __future__ import annotations

import posixpath
import re
from collections.abc import Iterator
from dataclasses import replace
from functools import partial

from ....module_utils._base.finding import Finding
from ....module_utils._components.gdrcopy import observe as gdrcopy
from ....module_utils._components.nvshmem.records import NvshmemSource
from ....module_utils._facts.records import NvidiaWheel
from ..._config.pins import pins
from ..._config.settings import SettingError, checksum, plain_version
from ..._config.versions import major, satisfies
from ..._model.component import Component
from ..._model.node import Scope, Target
from ..._model.refusals import Conflict, NotUsable
from ..._model.step import Download, Step
from ..._recipes.builds import artifact
from ..._recipes.downloads import source_downloads
from ..._recipes.sources import chosen_source
from .build import built_nvshmem, source_of, uses_gdrcopy
from .review import torchs_copy_findings


class Nvshmem(Component):
    name = "nvshmem"
    names_sources = True
    install = "prefix"
    loads = ("rdma",)
    scope = Scope.ENVIRONMENT
    compiles = True  # from source

    def needs(self, target: Target) -> list[str]:
        kernel = target.observation["kernel"]
        theirs = kernel["gdrapi_header"] and not target.observed("gdrcopy", gdrcopy.Observed)["is_ours"]
        from_source = target.settings["nvshmem_from"] in ("source", "auto")
        return ["gdrcopy"] if from_source and uses_gdrcopy(target) and not theirs else []

    def applies(self, target: Target) -> None:
        target.require_cuda()

    def review(self, environment: Target) -> Iterator[Finding]:
        return torchs_copy_findings(environment)

    def plan(self, target: Target) -> Step:
        """A run that does not name pplx keeps the archive for it, or each run would undo the other's work."""
        step = self._step(target, for_pplx="pplx" in target.node.wanted)
        users = target.sharing.receipts if target.sharing else [target.receipts]
        builds_it = target.node.builder == "only" and target.node.fleet_holds.get("pplx")
        if builds_it or any("pplx" in receipts for receipts in users):
            held = {receipts[self.name]["digest"] for receipts in users if self.name in receipts}
            if self.digest(step) not in held:
                return self._step(target, for_pplx=True)
        return step

    def _step(self, target: Target, for_pplx: bool) -> Step:
        theirs = _torchs(target)
        version = plain_version("nvshmem_version", target.settings["nvshmem_version"])
        version = (
            version
            or plain_version("torch's NVSHMEM", theirs["version"] if theirs else None)
            or pins(self.name)["default_version"]
        )
        origin = _origin(target, version, theirs, for_pplx)
        cuda = _cuda_major(target, theirs if origin == "torch" else None)
        step = Step(version, inputs={}, evidence={})
        name, source = f"{version}-cu{cuda}-{origin}", _source(target, step, origin, cuda)
        if step.artifact:
            name += f"-{step.artifact.name[-8:]}"
        elif target.settings["nvshmem_checksum"] and origin != "torch":
            name += f"-{str(source.get('sha256'))[:8]}"
        folder, links = f"{target.prefix}/nvshmem/{name}", f"{target.home}/nvshmem"  # environments share the folder
        step.inputs = {"release": name}
        step.evidence = {"releases": [folder], "links": {f"{links}/current": posixpath.relpath(folder, links)}}
        step.parameters = {"source": source, "origin": origin}
        step.folder = folder
        step.downloads = partial(_downloads, target, source, step.folder)
        step.parameters["reinstall"] = bool(step.artifact and step.artifact.fresh)
        step.safe_while_busy = self.name not in target.receipts and not step.artifact
        step.needs = ["python_env"] if target.future_python else []
        if theirs and theirs["version"] != version:
            summary = f"NVSHMEM {version} differs from the {theirs['version']} that torch loads"
            remedy = "Unset nvshmem_version. Code built against one version fails at start-up with the other."
            step.findings.append(Finding("nvshmem_differs_from_torch", "warning", summary, theirs["path"], remedy))
        return step


def _torchs(target: Target) -> NvidiaWheel | None:
    return target.python["nvshmem"] if target.python else None


def _downloads(target: Target, source: NvshmemSource, folder: str) -> Iterator[Download]:
    if source["type"] == "url" or source["type"] == "wheel":
        yield from (replace(one, unless={"release": folder}) for one in source_downloads(target, source))


def _origin(target: Target, version: str, theirs: NvidiaWheel | None, for_pplx: bool) -> str:
    settings = target.settings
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
    if for_pplx:
        return "archive"
    return "torch" if theirs and theirs["version"] == version else "wheel"


def _source(target: Target, step: Step, origin: str, cuda: int) -> NvshmemSource:
    if origin == "torch":
        return _torch_copy(target, step.version)
    if origin == "source":
        source = source_of(target, step.version)
        step.artifact, step.commits = built_nvshmem(target, source), source.commits
        return {"type": "artifact", "name": step.artifact.name}
    chosen = chosen_source(target, "nvshmem")
    if chosen is None:
        return _download(target, origin, step.version, cuda)
    if chosen.location["type"] == "url":
        return chosen.location
    if chosen.is_folder:
        raise SettingError("nvshmem_src or nvshmem_remote_src names a folder; set nvshmem_from=source to build it")
    step.artifact = artifact(target, "nvshmem", chosen, uses=[])
    return {"type": "artifact", "name": step.artifact.name, "file": chosen.file_name}


def _cuda_major(target: Target, theirs: NvidiaWheel | None) -> int:
    if theirs and (suffix := re.search(r"-cu(\d+)$", theirs["distribution"])):
        return int(suffix[1])
    toolkit, torch = target.facts["toolkit"], target.python["torch"] if target.python else None
    cuda = (toolkit["version"] if toolkit else None) or (torch["cuda"] if torch else None)
    if not cuda:
        raise NotUsable("no CUDA toolkit was found", "Install one, or set gpufabric_cuda_home.")
    return major(cuda)


def _torch_copy(target: Target, version: str) -> NvshmemSource:
    theirs = _torchs(target)
    if not theirs or theirs["version"] != version:
        found = f"it has {theirs['version']}" if theirs else "it has none"
        summary = f"nvshmem_from is torch, but the Python environment has no NVSHMEM {version}"
        raise Conflict("nvshmem_not_in_torch", summary, found, "Set gpufabric_python, or nvshmem_from=wheel.")
    return {"type": "folder", "path": theirs["path"], "uid": target.require_python()["uid"]}


def _download(target: Target, origin: str, version: str, cuda: int) -> NvshmemSource:
    data, cpu = pins("nvshmem"), target.facts["os"]["machine"] or "an unknown CPU"
    first = data["first_version"].get(cuda, "0" if cuda > max(data["first_version"]) else None)
    if first is None or not satisfies(version, f">={first}") or cpu not in data["archive_platforms"]:
        summary = f"there is no NVSHMEM {version} binary for CUDA {cuda} on {cpu}"
        remedy = f"Set nvshmem_version to {first} or later." if first else "Use a toolkit of CUDA 12 or later."
        raise Conflict("nvshmem_unavailable", summary, "", remedy)
    sha256 = checksum("nvshmem_checksum", target.settings["nvshmem_checksum"])
    sha256 = sha256 or data[f"{origin}_sha256"].get(f"{version}/{cuda}/{cpu}")
    if origin == "wheel":
        project = f"nvidia-nvshmem-cu{cuda}"
        return {"type": "wheel", "project": project, "version": version, "tags": [cpu], "sha256": sha256}
    base, platform = data["redistributions"], data["archive_platforms"][cpu]
    url = f"{base}/libnvshmem/{platform}/libnvshmem-{platform}-{version}_cuda{cuda}-archive.tar.xz"
    return {"type": "url", "url": url, "sha256": sha256, "manifest": f"{base}/redistrib_{version}.json"}
