"""Stage SGLang with its kernels, prove them, and put them ahead of whatever else the environment has."""

from __future__ import annotations

import re
import shutil
from pathlib import Path

from ..._base.as_user import as_user, drop_foreign_bytecode
from ..._base.files import locked, read_text, remove, write_atomically
from ..._base.problem import Problem
from ..._base.process import run
from ..._base.release import damage, publish, switch
from ..._base.unpack import unpack
from ..._build.store import local_store
from ..._python.layout import LeadingLayout
from ..._python.proof import KEPT, prove
from ..._python.records import Environment, Proof
from ..._runtime.context import Context, deferral
from ..._runtime.records import ModuleResult
from ..._uv.client import Uv
from .records import SglangPackage
from .requirements import install_with_dependencies
from .wheel import build_wheel, link_to_checkout

MODULES = ("sglang", "sgl_kernel")
LIBRARY = "sgl_kernel/**/common_ops*.so"
_ORIGINS = f"import importlib.util\nfor name in {MODULES}: print('\\n', importlib.util.find_spec(name).origin, end='')"


def ensure_sglang(
    context: Context, package: SglangPackage, environment: Environment, writer: bool, busy_elsewhere: list[str]
) -> ModuleResult:
    if busy_elsewhere:
        raise deferral("switching sglang_rocm in a shared environment", busy_elsewhere)
    layout, uid = LeadingLayout(environment["site_packages"], "sglang_rocm", package["release"]), environment["uid"]
    before, damaged = as_user(uid, lambda: (read_text(layout.pth) or "", damage(layout.release)))
    stage_anew = package["reinstall"] or bool(damaged)
    changed = writer and (stage_anew or before != layout.pth_text)
    result = ModuleResult(changed=changed, path=str(layout.release), diff={"before": before, "after": layout.pth_text})
    if context.check_mode or not changed:
        return result
    uv = Uv(context, environment["uv"], uid)
    # The prefix's lock is taken, since root may not be able to make one in the environment.
    with locked(Path(context.prefix, "artifacts"), context.lock_timeout):
        try:
            if stage_anew:
                _stage(context, uv, layout.stage, package, environment)
            context.require_idle("switching sglang_rocm")
            drop_foreign_bytecode(layout.release.parent)
            as_user(uid, lambda: _switch(layout, stage_anew, environment["executable"], before))
        finally:
            as_user(uid, lambda: shutil.rmtree(layout.stage, ignore_errors=True))
    return result


def _stage(context: Context, uv: Uv, stage: Path, package: SglangPackage, environment: Environment) -> None:
    python, uid = environment["executable"], environment["uid"]
    archive = local_store(context.prefix).verified_archive(package["artifact"])
    as_user(uid, lambda: _unpack_kernels(archive, stage, package["arch"]))
    build_wheel(context, uv, package, environment, stage / "wheel")
    install_with_dependencies(uv, python, uid, stage, package["extras"])
    as_user(uid, lambda: _finish(python, stage / "site", package))


def _unpack_kernels(archive: Path, stage: Path, arch: str) -> None:
    remove(stage)
    unpack(archive, stage / "artifact")
    for wheel in (stage / "artifact").glob("*.whl"):
        unpack(wheel, stage / "site")
    for library in (stage / "site").glob(LIBRARY):
        require_arch(library, arch)


def require_arch(library: Path, arch: str) -> None:
    """Compressed device code names no arch, and passes."""
    found = {name.decode() for name in re.findall(rb"amdgcn-amd-amdhsa--(gfx[0-9a-f]+)", library.read_bytes())}
    if found and arch not in found:
        evidence, remedy = f"it has code for {', '.join(sorted(found))}", "Use a source that honours AMDGPU_TARGET."
        raise Problem("arch_missing", f"{library.name} has no code for {arch}", evidence, f"{remedy} {KEPT}")


def _finish(python: str, site: Path, package: SglangPackage) -> None:
    for origin in site.glob("sglang-*.dist-info/direct_url.json"):
        origin.unlink()  # or `pip freeze` would name a file in the stage
    remove(site / ".lock")  # uv leaves it, and anyone may write it
    if package["editable"]:
        link_to_checkout(site, Path(package["checkout"]))
    proof: Proof = {
        "modules": list(MODULES),
        "libraries": [LIBRARY],
        "archs": [],  # these are CUDA's; require_arch has looked at AMD's
        "nvshmem": None,
        "torch": None,
        "import_needs_gpu": False,
        "driver_stub": None,
        "env": {},
    }
    prove(python, site, proof, links=[])


def _switch(layout: LeadingLayout, staged: bool, python: str, before: str) -> None:
    if staged:
        publish(layout.stage / "site", layout.release)
    write_atomically(layout.pth, layout.pth_text)
    if shadow := _shadow(python, layout.release):
        write_atomically(layout.pth, before) if before else remove(layout.pth)
        remedy = f"Take it off PYTHONPATH, or uninstall it. {KEPT}"
        raise Problem("install_shadowed", "another SGLang is imported in place of the new one", shadow, remedy)
    switch(layout.release)
    command, ours = Path(python).with_name("sglang"), layout.release.with_name("current") / "bin/sglang"
    if ours.exists() and not command.is_symlink() and not command.exists():
        command.symlink_to(ours)


def _shadow(python: str, release: Path) -> str | None:
    """Where a job would import from, if not from release."""
    outcome = run([python, "-B", "-c", _ORIGINS], timeout=300)
    if outcome.rc != 0:
        return outcome.last_line
    origins = [line.strip() for line in outcome.stdout.splitlines()[-len(MODULES) :]]
    return next((origin for origin in origins if not origin.startswith(f"{release}/")), None)
