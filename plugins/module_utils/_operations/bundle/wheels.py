"""Gather Python packages as wheels. uv chooses the versions, as it does in a run; pip saves them, which uv cannot."""

from __future__ import annotations

import os
import re
import sys
from pathlib import Path
from urllib.parse import urlsplit

from ..._base.as_user import as_user, hand_over
from ..._base.problem import Problem
from ..._base.process import run
from ..._build.store import local_store
from ..._components.project_builders import PROJECT_BUILDERS
from ..._python.dependencies import requirement_arguments
from ..._python.installed import installed_packages
from ..._python.package import unpack_wheel
from ..._python.records import Dependencies
from ..._python.workshop import Workshop
from ..._runtime.context import Context
from ..._uv.client import LONGEST_INSTALL, Uv, users_cache
from .records import WheelsRequest


class WheelGatherer:
    def __init__(self, context: Context, scratch: Path, request: WheelsRequest, work: Path) -> None:
        self._request, self._work, self._uid = request, work / "user", request["python"]["uid"]
        self._artifacts = local_store(context.prefix)
        # The cache is new, so it tells afterwards what the build of a project has asked for.
        self._context = context.with_options({"prefix": str(scratch), "python_cache": str(work / "cache")})
        self._cache = users_cache(str(work / "cache"), self._uid)
        self._exists = as_user(self._uid, lambda: os.path.exists(request["python"]["executable"]))
        self._python = request["python"]["executable"] if self._exists else os.path.realpath(sys.executable)
        self._uv = Uv(self._context, request["uv"], self._uid, request.get("index_url"))
        self._workshop = Workshop(self._context, self._uv, self._python, self._uid, self._work)
        self._work.mkdir()
        hand_over(self._work, self._uid)

    def gather(self) -> Path:
        """The folder with the wheels, which belongs to the environment's owner."""
        wanted = self._wanted()
        for_building = as_user(self._uid, self._in_cache)
        pins = self._resolve(wanted)
        Uv(self._context, self._request["uv"], self._uid).install(
            self._python, [self._request["pip"]], "--target", str(self._work / "pip")
        )
        as_user(self._uid, (self._work / "wheels").mkdir)
        # One by one, since a project may be built with another version than it runs with.
        for group in filter(None, [pins, *([pin] for pin in for_building if pin not in pins)]):
            self._save(group)
        return self._work / "wheels"

    def _wanted(self) -> list[str]:
        """Lines of a requirements file."""
        request, work = self._request, self._work
        if "artifact" in request:
            archive = self._artifacts.verified_archive(request["artifact"])
            return as_user(self._uid, lambda: _of_wheel(archive, work / "stage", request["dependencies"]))
        if "component" in request:
            return PROJECT_BUILDERS[request["component"]](self._workshop, request["project"])
        return request["requirements"]

    def _in_cache(self) -> list[str]:
        built = {path.name.partition("-")[0].lower() for path in self._workshop.built.glob("*-*")}
        found = (path.stem.split("-", 1) for path in self._cache.glob("archive-*/*/*.dist-info"))
        return sorted({f"{name}=={version}" for name, version in found if name.lower() not in built})

    def _resolve(self, wanted: list[str]) -> list[str]:
        request, listed = self._request, self._workshop.list_option
        installed = installed_packages(request["python"]) if self._exists and "excludes" in request else {}
        # No index has the like of what was built for this environment.
        own = [name for name, found in installed.items() if "+" in found["version"] or found["origin"]]
        own = [name for name in own if not any(re.match(rf"{re.escape(name)}(?![\w.-])", line) for line in wanted)]
        preferred = [f"{name}=={found['version']}" for name, found in installed.items() if name not in own]
        output = listed("output-file", preferred)
        options = [*output, *listed("excludes", [*request.get("excludes", []), *own])]
        options += listed("constraints", request.get("constraints", []))
        options += ["--no-deps"] if request.get("alone") else []
        resolve = ["pip", "compile", "--python", self._python, "--no-annotate", "--no-header", *options]
        self._uv.run("resolving Python packages", *resolve, listed("wanted", wanted)[1], env=request.get("env"))
        lines = as_user(self._uid, Path(output[1]).read_text).splitlines()
        lines = [line for line in lines if line.strip() and not line.startswith("#") and "file://" not in line]
        if direct := [line for line in lines if "://" in line]:
            remedy = "Install it in the environment first, or choose a version that takes it from an index."
            raise Problem("bundle_direct_address", "a dependency is named by its address", direct[0], remedy)
        return lines

    def _save(self, pins: list[str]) -> None:
        options = ["--quiet", "--no-deps", "--no-cache-dir", "--no-input", "--disable-pip-version-check"]
        argv = [self._python, "-B", "-m", "pip", "wheel", *options, "--wheel-dir", str(self._work / "wheels"), *pins]
        env = {**self._request.get("env", {}), "PYTHONPATH": str(self._work / "pip"), "TMPDIR": str(self._work)}
        env.update(PIP_CONFIG_FILE=os.devnull, PIP_TIMEOUT=str(self._context.stall_timeout))
        for index in self._uv.index_urls:
            plain = urlsplit(index).hostname if index.startswith("http:") else None  # pip would ignore it
            settings = {"PIP_INDEX_URL": index, "PIP_TRUSTED_HOST": plain or ""}
            outcome = run(argv, env={**env, **settings}, uid=self._uid, timeout=LONGEST_INSTALL)
            if outcome.rc == 0:
                return
        remedy = "Check the index. A package without a wheel is compiled, and needs its compiler on this node."
        raise Problem("python_install_failed", "pip could not save the wheels", outcome.stderr[-1000:], remedy)


def _of_wheel(archive: Path, stage: Path, dependencies: Dependencies) -> list[str]:
    unpack_wheel(archive, stage, stage / "site")
    arguments = requirement_arguments(stage, dependencies)
    split = arguments.index("--")
    return [*(f"-r {file}" for file in arguments[1:split]), *arguments[split + 1 :]]
