"""Ask the builder's own compilers, in the build's own environment, for all that a source needs. It takes seconds."""

from __future__ import annotations

import json
import os
import re
import shlex
import shutil
from pathlib import Path
from typing import Iterable

from .._base.as_user import as_user
from .._base.problem import Problem
from .._base.process import Completed, run
from .cures import cure_for_error, cure_for_missing, os_package
from .log import first_error
from .records import BuildHost, Requires

LONGEST_CHECK = 300
# ATen/cuda/CUDAContext.h includes these. Small toolkits lack them, and torch's own wheels have them.
TORCH_HEADERS = {"cublas_v2.h": "cublas*.h", "cusolverDn.h": "cusolver*.h", "cusparse.h": "cusparse*.h"}
_ASK_PYTHON = """
import importlib.util, json, sysconfig
wheels = importlib.util.find_spec("nvidia")
print("\\n" + json.dumps([sysconfig.get_paths()["include"], list(wheels.submodule_search_locations) if wheels else []]))
"""


class Prerequisites:
    def __init__(self, requires: Requires, host: BuildHost, tree: Path, uid: int | None) -> None:
        self._requires, self._host, self._uid = requires, host, uid
        self._folder = tree / "borrowed"
        self._toolkit = Path(host["values"].get("TOOLKIT", "/usr"))
        self._env: dict[str, str] = {}

    def meet(self, env: dict[str, str]) -> dict[str, str]:
        """The build's environment, with what could be borrowed. Raises a Problem that names all that is missing."""
        self._env = {**os.environ, **env}
        headers, includes = list(self._requires["headers"]), [f"{self._toolkit}/include"]
        wheels: list[str] = []
        if self._requires["torch"] or "Python.h" in headers:
            python_headers, wheels = self._ask_python()
            includes.append(python_headers)
        if self._requires["torch"]:
            headers += TORCH_HEADERS
        for variable in as_user(self._uid, lambda: self._borrow(wheels)):
            self._env[variable] = ":".join(filter(None, [self._env.get(variable), str(self._folder)]))
        missing = self._missing_headers(headers, includes) + self._missing_libraries()
        if missing:
            cures = (cure_for_missing(name, self._host["name"]) for name in missing)
            summary = f"the build needs {', '.join(missing)}, which {self._host['name']} lacks"
            raise Problem("build_prerequisite", summary, "nothing was compiled", " ".join(cures))
        if self._requires["nvcc"]:
            self._try_nvcc()
        return self._env

    def _run(self, argv: list[str], source: str = "") -> Completed:
        cwd = str(self._folder.parent)
        return run(argv, env=self._env, cwd=cwd, uid=self._uid, stdin=source, timeout=LONGEST_CHECK)

    def _compile(self, source: str, *options: str) -> Completed:
        standard = f"-std=c++{self._requires['cxx_standard']}"
        return self._run([*shlex.split(self._env.get("CXX", "c++")), standard, "-x", "c++", "-", *options], source)

    def _ask_python(self) -> tuple[str, list[str]]:
        outcome = self._run([self._host["python"], "-B", "-c", _ASK_PYTHON])
        if outcome.rc:
            remedy = "Repair that Python, or set gpufabric_python to one that runs."
            raise Problem("python_unusable", f"{self._host['python']} does not run", outcome.last_line, remedy)
        include, wheels = json.loads(outcome.stdout.splitlines()[-1])
        return include, wheels

    def _borrow(self, wheels: list[str]) -> list[str]:
        """Only what the toolkit lacks, so that nothing of its own is hidden. Returns the search paths to extend."""
        self._folder.mkdir()
        for header, family in TORCH_HEADERS.items() if self._requires["torch"] else ():
            found = _first(wheels, f"*/include/{header}")
            if found and not (self._toolkit / "include" / header).exists():
                for file in found.parent.glob(family):
                    shutil.copyfile(file, self._folder / file.name)
        paths = ["CPATH"] if any(self._folder.iterdir()) else []
        if "nvtx3interop" in self._requires["libraries"] and not _first([self._toolkit], "lib*/libnvtx3interop.so"):
            # Before CUDA 12.9 the same functions are in nvToolsExt.
            found = _first([self._toolkit], "lib*/libnvToolsExt.so") or _first(wheels, "*/lib/libnvtx3interop.so.1")
            if found:
                (self._folder / "libnvtx3interop.so").symlink_to(found)
                paths.append("LIBRARY_PATH")
        return paths

    def _missing_headers(self, headers: list[str], includes: list[str]) -> list[str]:
        source = "".join(f'#if !__has_include(<{name}>)\nlacks "{name}"\n#endif\n' for name in headers)
        outcome = self._compile(source, "-E", *(f"-I{folder}" for folder in includes))
        if outcome.rc:
            raise self._unusable(self._env.get("CXX", "c++"), outcome)
        return re.findall(r'^lacks "(.+)"$', outcome.stdout, re.MULTILINE)

    def _missing_libraries(self) -> list[str]:
        link = ["-o", str(self._folder / "linked"), f"-L{self._toolkit}/lib64", f"-L{self._toolkit}/lib"]
        names = self._requires["libraries"]
        return [f"lib{name}" for name in names if self._compile("int main() {}\n", *link, f"-l{name}").rc]

    def _try_nvcc(self) -> None:
        # torch hands CC to nvcc, and CMake hands it CUDAHOSTCXX.
        host_compiler = self._env.get("CUDAHOSTCXX") or (self._requires["torch"] and self._env.get("CC"))
        options = [f"-std=c++{self._requires['cxx_standard']}", *(["-ccbin", host_compiler] if host_compiler else [])]
        output = str(self._folder / "empty.ptx")
        outcome = self._run([f"{self._toolkit}/bin/nvcc", *options, "-ptx", "-x", "cu", "/dev/null", "-o", output])
        if outcome.rc:
            raise self._unusable("nvcc", outcome)

    def _unusable(self, compiler: str, outcome: Completed) -> Problem:
        error, node = first_error(outcome.stderr.splitlines()), self._host["name"]
        summary = f"{compiler} on {node} cannot compile an empty file as C++{self._requires['cxx_standard']}"
        otherwise = f"Install {os_package('c++')} on {node}, or set gpufabric_gcc to a GCC that this toolkit supports."
        return Problem("build_prerequisite", summary, error, cure_for_error(error, node) or otherwise)


def refuse_other_source(source: Path, signs: dict[str, str]) -> None:
    """signs maps a file that only a source of another kind has to the remedy."""
    for path, remedy in signs.items():
        if (source / path).exists():
            summary = "the source is not of the kind that the settings say"
            raise Problem("wrong_source", summary, f"it has {path}", remedy)


def _first(folders: Iterable[str | Path], pattern: str) -> Path | None:
    return next((path for folder in folders for path in sorted(Path(folder).glob(pattern))), None)
