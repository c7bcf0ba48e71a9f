"""Carry out a recipe: fetch, patch, compile, pack."""

from __future__ import annotations

import contextlib
import os
import re
import shlex
import shutil
import time
from pathlib import Path
from typing import IO

from .._base.as_user import as_user, hand_over_tree
from .._base.files import read_text, remove, sha256_of
from .._base.mounts import require_exec
from .._base.owner import controlling_user
from .._base.problem import Problem
from .._base.process import SYSTEM_PATH, TIMED_OUT, run
from .._fetch.records import Location
from .._fetch.sources import fetch_file, fetch_tree, pack_as
from .._os_packages.manager import ensure_packages, package_manager
from .._runtime.context import Context
from .._uv.client import Uv
from .compiler_cache import cache_environment
from .cures import cure_for_error
from .log import first_error
from .patches import apply_edit, apply_patch
from .prerequisites import Prerequisites, refuse_other_source
from .records import ArtifactRecord, BuildRequest
from .resources import job_count, require_disk
from .store import Store

# What a login or an image may have set, and would change the result without changing the key.
_INHERITED = re.compile(
    r"(NVSHMEM|EP|CCACHE|CMAKE|SKBUILD|SETUPTOOLS_SCM|DISABLE|HYBRID_EP|AITER)_.*|TORCH_CUDA_ARCH_LIST|NCCL_DIR|GPU_ARCHS"
    r"|PYTHON(PATH|HOME)|(C|CXX|CPP|LD)FLAGS"
)


def untagged_version(source: Path) -> str:
    """What the file VERSION says where git has no tag to tell the version by, as in an archive. Otherwise empty."""
    describe = ["git", "describe", "--tags", "--match", "*[0-9]*"]
    if (source / ".git").exists() and run(describe, cwd=str(source), timeout=300).rc == 0:
        return ""
    stated = re.search(r"\d+(\.\d+)+[\w.+]*", read_text(source / "VERSION") or "")
    return stated[0] if stated else ""


class Builder:
    def __init__(self, context: Context, build: BuildRequest, work: Path, log: Path) -> None:
        self._context, self._build, self._work, self._log = context, build, work, log
        self._recipe, self._host = build["recipe"], build["host"]
        self._component = log.stem.rpartition("-")[0]
        self._tree = work / "tree"  # all that the building user may write
        self._uid = self._host["uid"] or controlling_user(*self._host["programs"])
        self._uploaded: Path | None = None
        self._values: dict[str, str] = dict(self._host["values"])

    def uploaded(self, name: str) -> Path:
        """Where to put a source that comes from the controller."""
        (self._work / "upload").mkdir()
        self._uploaded = self._work / "upload" / name
        return self._uploaded

    def install_packages(self) -> None:
        if self._recipe["commands"] and self._context.manage_system and package_manager(self._context).is_present():
            ensure_packages(self._context, self._recipe["packages"])
            if self._recipe["requires"] and (cache := self._host.get("cache")):
                with contextlib.suppress(Problem):  # a mirror may lack it
                    ensure_packages(self._context, cache["packages"])

    def make(self, name: str, store: Store) -> ArtifactRecord:
        deadline = time.monotonic() + self._host["timeout"]
        remove(self._log)
        self._log.touch(0o600)
        require_disk(self._work, self._recipe["disk_mb"])
        (self._tree / "output").mkdir(parents=True)
        with self._log.open("ab", buffering=0) as log:
            log.write(b"fetching the source\n")
            if self._recipe["commands"]:
                self._compile(self._prepare(log), log, deadline)
            else:
                for source in (self._source(), *self._recipe["extra_sources"].values()):
                    fetch_file(self._context, source, self._tree / "output")
        archive = self._work / "artifact.tar"
        pack_as(self._uid, self._tree / "output", archive)
        record = ArtifactRecord(sha256=sha256_of(archive), size=archive.stat().st_size, inputs=self._build["inputs"])
        if not store.take(name, archive, record):
            raise Problem("artifact_damaged", f"{name} changed while it was stored", "", "Run again.")
        return record

    def _source(self) -> Location:
        if self._uploaded:
            return {"type": "path", "path": str(self._uploaded), "is_folder": False}
        return self._recipe["source"]

    def _prepare(self, log: IO[bytes]) -> dict[str, str]:
        """Returns the environment to compile in."""
        recipe, source = self._recipe, self._tree / "source"
        fetch_tree(self._context, self._source(), source)
        for name, extra in recipe["extra_sources"].items():
            fetch_tree(self._context, extra, self._tree / name)
        (self._tree / "home").mkdir()
        hand_over_tree(self._tree, self._uid)
        as_user(self._uid, lambda: self._change(source))
        env = self._environment()
        if requires := recipe["requires"]:
            log.write(b"checking the compilers, headers and libraries\n")
            refuse_other_source(source, requires["other_sources"])
            env = Prerequisites(requires, self._host, self._tree, self._uid).meet(env)
        if recipe["tools"]:
            log.write(b"fetching the build tools\n")
            uv = Uv(self._context, self._host["uv"], self._uid)
            uv.install(self._host["python"], recipe["tools"], "--target", str(self._tree / "tools"))
        return {**env, **cache_environment(self._build, self._component, self._tree, self._uid, env)}

    def _change(self, source: Path) -> None:
        """As the building user, since git runs the filters that a checkout's own configuration names."""
        for patch in self._build["patches"]:
            apply_patch(source, patch["name"], patch["text"])
        for edit in self._recipe["edits"]:
            apply_edit(source, **edit)
        if self._recipe["keep_checkout"]:
            shutil.copytree(source, self._tree / "output/checkout", symlinks=True)

    def _expand(self, text: str) -> str:
        return re.sub(r"@([A-Z_]+)@", lambda match: self._values.get(match[1], match[0]), text)

    def _environment(self) -> dict[str, str]:
        jobs = self._host["jobs"] or job_count(self._recipe["memory_per_job_mb"])
        self._values.update(PYTHON=self._host["python"], WORK=str(self._tree), JOBS=str(jobs))
        if "@UNTAGGED_VERSION@" in self._recipe["env"].values():
            self._values["UNTAGGED_VERSION"] = as_user(self._uid, lambda: untagged_version(self._tree / "source"))
        for name in filter(_INHERITED.fullmatch, list(os.environ)):
            del os.environ[name]
        env = {
            "HOME": "@WORK@/home",
            "TMPDIR": "@WORK@/home",
            "PATH": ":".join(["@WORK@/tools/bin", *map(os.path.dirname, self._host["programs"]), SYSTEM_PATH]),
            "PYTHONPATH": "@WORK@/tools",
            "PYTHONDONTWRITEBYTECODE": "1",
            "MAX_JOBS": "@JOBS@",
            "CMAKE_BUILD_PARALLEL_LEVEL": "@JOBS@",
            **self._recipe["env"],
        }
        return {name: self._expand(value) for name, value in env.items()}

    def _compile(self, env: dict[str, str], log: IO[bytes], deadline: float) -> None:
        for command in self._recipe["commands"]:
            argv = [self._expand(word) for word in command]
            log.write(f"$ {shlex.join(argv)}\n".encode())
            left = max(1, deadline - time.monotonic())
            outcome = run(argv, env=env, cwd=str(self._tree / "source"), uid=self._uid, timeout=left, log=log)
            if outcome.rc != 0:
                log.write(outcome.stderr.encode())
                raise self._failure(outcome.rc)

    def _failure(self, status: int) -> Problem:
        with self._log.open(encoding="utf-8", errors="replace") as lines:
            cause = first_error(lines).replace(f"{self._tree}/source/", "")
        evidence = f"{cause}\nlog: {self._log} on {self._host['name']}"
        if status == TIMED_OUT:
            summary = f"the build did not finish in {self._host['timeout']} s"
            return Problem("build_timeout", summary, evidence, "Raise gpufabric_build_timeout.")
        if status < 0:
            return Problem("build_killed", "the build was killed", evidence, "Lower gpufabric_build_jobs.")
        require_exec(self._work.parent, "gpufabric_build_dir", evidence)  # only now, since some builds need no exec
        suspects = "your patches and edits, or " if self._recipe["patches"] or self._recipe["edits"] else ""
        otherwise = f"No package is known to cure this. Check {suspects}the version of {self._component} that you chose."
        remedy = cure_for_error(cause, self._host["name"]) or otherwise
        return Problem("build_failed", f"the build of {self._component} failed", evidence, remedy)
