"""Prove a staged Python package before the environment is switched to it."""

from __future__ import annotations

import inspect
import json
import os
import re
from pathlib import Path
from typing import Protocol, Sequence

from .._base.elf import Library, read_library, require_no_build_folder
from .._base.problem import Problem
from .._base.process import OWN_FOLDERS, log_in, run
from . import load_probe
from .cures import explain_import
from .records import Proof

LONGEST_IMPORT = 900
PROBE = inspect.getsource(load_probe)
_NVML = "libnvidia-ml.so.1"
KEPT = "The previous install was kept."


class Link(Protocol):
    """Another component's shared library, which the package was built against."""

    file_name: str  # without its version
    version_function: str  # fills in three integers

    def check_linked(self, path: Path, library: Library) -> None:
        """Given the package's first library. Raises Problem."""

    def check_loaded(self, module: str, versions: dict[str, str]) -> None:
        """Given the copies that the import loaded, by path. Raises Problem."""


def prove(python: str, site: Path, proof: Proof, links: Sequence[Link]) -> None:
    _require_our_torch(site, proof["torch"])
    _find(site, proof.get("files", []))
    libraries = _find(site, proof["libraries"])
    for path in libraries:
        require_no_build_folder(path, read_library(path))
    if libraries:
        _inspect_kernels(libraries[0], read_library(libraries[0]), proof, links)
    home = site.with_name("home")  # for what an import writes; it goes with the stage
    home.mkdir(0o700, exist_ok=True)
    request: load_probe.Request = {
        "site": str(site),
        "folders": dict.fromkeys(("HOME", *OWN_FOLDERS), str(home)),
        "import_needs_gpu": proof["import_needs_gpu"],
        "stubs": _stubs(libraries, proof),
        "libraries": list(map(str, libraries)),
        "modules": proof["modules"],
        "version_functions": {link.file_name: link.version_function for link in links},
    }
    env = dict(proof["env"])
    if os.geteuid() == 0:  # sudo may keep the login's HOME, whose start-up files root must not run
        log_in(env, 0)
    outcome = run([python, "-B", "-E", "-c", PROBE, json.dumps(request)], timeout=LONGEST_IMPORT, env=env)
    if outcome.rc != 0:
        cause, cure = explain_import(outcome)
        summary = f"{proof['modules'][0]} was built, but does not load"
        raise Problem("import_failed", summary, cause.replace(f"{site}/", ""), f"{cure} {KEPT}")
    loaded = json.loads(outcome.stdout.splitlines()[-1])
    for link in links:
        link.check_loaded(proof["modules"][0], loaded[link.file_name])


def _stubs(libraries: list[Path], proof: Proof) -> dict[str, str]:
    """The toolkit's stubs of the driver's libraries, by their names."""
    driver = proof["driver_stub"]
    stubs = {"libcuda.so.1": driver} if driver else {}
    if driver and any(_NVML in read_library(path).needed for path in libraries):
        stubs[_NVML] = str(Path(driver).with_name("libnvidia-ml.so"))
    return stubs


def _require_our_torch(site: Path, torch: str | None) -> None:
    for metadata in site.glob("*.dist-info/METADATA") if torch else ():
        pin = re.search(r"^Requires-Dist: torch *\(?== *([\d.]+)\)? *$", metadata.read_text(errors="replace"), re.M)
        if pin and torch and pin[1] != torch.partition("+")[0]:
            summary = f"the wheel was made for torch {pin[1]}, and the environment has torch {torch}"
            raise Problem("wheel_for_other_torch", summary, metadata.parent.name, "Use a wheel made for this torch.")


def _find(site: Path, patterns: list[str]) -> list[Path]:
    """Each pattern may list alternatives, separated by |."""
    libraries = []
    for pattern in patterns:
        found = sorted(path for alternative in pattern.split("|") for path in site.glob(alternative))
        if not found:
            remedy = f"Choose a version that builds it, or the preset that fits this source. {KEPT}"
            raise Problem("extension_missing", f"the package has no {pattern}", "", remedy)
        libraries += found
    return libraries


def _inspect_kernels(path: Path, library: Library, proof: Proof, links: Sequence[Link]) -> None:
    for link in links:
        link.check_linked(path, library)
    for arch in proof["archs"]:
        if not library.runs_on(arch):
            evidence = f"it has code for {', '.join(f'sm_{code}' for code in sorted(library.cubins)) or 'no GPU'}"
            remedy = f"Use a source that honours the arch list, or another wheel. {KEPT}"
            raise Problem("arch_missing", f"{path.name} has no code for sm_{arch}", evidence, remedy)
