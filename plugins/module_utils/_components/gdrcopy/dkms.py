"""Build gdrdrv with DKMS against the right headers and the right NVIDIA sources."""

from __future__ import annotations

import contextlib
import os
import re
import shutil
from pathlib import Path

from ..._base.files import read_text, trusted_folder
from ..._base.problem import Problem
from ..._base.process import TIMED_OUT, run
from ..._build.log import first_error
from ..._kernel import modules, nvidia_source
from ..._os_packages.apt.commands import UNATTENDED
from ..._os_packages.apt.dpkg import installed_versions
from ..._os_packages.apt.install import install
from ..._os_packages.manager import ensure_packages
from ..._runtime.changes import HEADER, Changes
from ..._runtime.context import Context
from .places import DKMS_OVERRIDE, SOURCE_FINDER

KEPT_LOG = "logs/gdrdrv-make.log"
LONGEST_BUILD = 1800


def prepare(changes: Changes) -> None:
    """DKMS reads the override at every build, also those after a kernel upgrade."""
    finder = changes.script(SOURCE_FINDER, nvidia_source)
    changes.write(Path(DKMS_OVERRIDE), f'{HEADER}MAKE[0]="${{MAKE[0]}} NVIDIA_SRC_DIR=$({finder} "$kernelver")"\n')


def ensure_headers(context: Context) -> None:
    kernel = os.uname().release
    if not os.path.exists(f"/lib/modules/{kernel}/build/Makefile"):
        try:
            ensure_packages(context, [f"linux-headers-{kernel}"])
        except Problem as problem:
            if problem.finding.id != "apt_failed":
                raise
            remedy = f"Install linux-headers-{kernel}. If the archive has dropped it, boot a current kernel."
            summary = f"the headers of the running kernel {kernel} are missing"
            raise Problem("kernel_headers_missing", summary, problem.finding.evidence, remedy) from problem
    # So that the next kernel comes with its headers. Without, the run after that upgrade repairs it.
    packages = installed_versions()
    for name, version in packages.items():
        flavour = re.fullmatch(r"linux-image-([a-z].*)", name)
        if flavour and f"linux-headers-{flavour[1]}" not in packages and not name.startswith("linux-image-unsigned"):
            with contextlib.suppress(Problem):
                install(context, [f"linux-headers-{flavour[1]}={version}"])


def trial_build(context: Context, deb: Path, stage: Path) -> None:
    """In a tree of its own: a build that fails in the package's script would leave dpkg broken for everyone."""
    (stage / "dkms").mkdir()
    run(["dpkg-deb", "--extract", str(deb), str(stage / "files")], timeout=300)
    for source in (stage / "files/usr/src").glob("gdrdrv-*"):
        trees = ["--dkmstree", str(stage / "dkms"), "--sourcetree", str(source.parent)]
        _build(context, ["build", source.name.replace("-", "/", 1), *trees], stage / "dkms")


def is_installed() -> bool:
    return modules.dkms_has_installed("gdrdrv")


def reinstall(context: Context, version: str) -> None:
    _build(context, ["install", "--force", f"gdrdrv/{version}"], modules.DKMS_TREE)


def _build(context: Context, arguments: list[str], tree: Path) -> None:
    # Under Secure Boot, Ubuntu's DKMS makes a key and has debconf ask for a password to enrol it with.
    outcome = run(["dkms", *arguments], env=UNATTENDED, timeout=LONGEST_BUILD)
    if outcome.rc == 0:
        return
    if outcome.rc == TIMED_OUT:
        remedy = "Look in /etc/dkms/framework.conf for a signing tool that waits for input, and run again."
        raise Problem("dkms_build_failed", "DKMS did not finish building gdrdrv", outcome.last_line, remedy)
    evidence = outcome.last_line
    for log in tree.glob("gdrdrv/*/build/make.log"):
        kept = trusted_folder(context.prefix, KEPT_LOG)
        kept.parent.mkdir(exist_ok=True)
        shutil.copyfile(log, kept)
        evidence = f"{first_error((read_text(log) or '').splitlines())}\nlog: {kept}"
    remedy = "Use a GDRCopy as new as the kernel (gdrcopy_version), and on new kernels the open driver."
    raise Problem("dkms_build_failed", f"gdrdrv does not compile for kernel {os.uname().release}", evidence, remedy)
