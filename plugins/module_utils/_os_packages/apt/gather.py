"""Gather OS packages into a flat repository, with all that they depend on, whether or not this node has it."""

from __future__ import annotations

import os
import re
from functools import cached_property
from pathlib import Path
from typing import NamedTuple, Sequence

from ..._base.files import sha256_of
from ..._base.problem import Problem
from ..._base.process import Completed, run
from ..._runtime.context import Context
from .commands import apt_failure, apt_get
from .private_apt import private_apt
from .simulation import PROTECTED

_FIELDS = ("db:Status-Status", "Package", "source:Package", "Version", "Architecture", "Multi-Arch", "Provides")


class Installed(NamedTuple):
    state: str
    name: str
    source: str
    version: str
    architecture: str
    multi_arch: str
    provides: str

    def stanza(self) -> str:
        """Without its dependencies, which apt would take for broken."""
        fields = {"Package": self.name, "Status": "install ok installed", "Version": self.version}
        fields.update({"Architecture": self.architecture, "Multi-Arch": self.multi_arch, "Provides": self.provides})
        return "".join(f"{name}: {value}\n" for name, value in fields.items() if value) + "\n"


class DebGatherer:
    def __init__(self, context: Context, scratch: Path) -> None:
        self._context, self._folder = context, scratch / "apt"

    @cached_property
    def _installed(self) -> list[Installed]:
        layout = "\t".join(f"${{{field}}}" for field in _FIELDS)
        lines = run(["dpkg-query", "--show", f"--showformat={layout}\n"], timeout=300).stdout.splitlines()
        return [found for found in (Installed(*line.split("\t")) for line in lines) if found.state == "installed"]

    @cached_property
    def _options(self) -> list[str]:
        """apt is told that the node has only its drivers, and what no source offers."""
        options, status = private_apt(self._folder), self._folder / "status"
        status.write_text("")
        options += ["-o", f"Dir::State::status={status}", "-o", "Debug::NoLocking=true"]
        options += ["-o", f"Dir::State::extended_states={self._folder}/states"]
        # A source that is down would pass for one that offers nothing.
        refreshed = apt_get(self._context, *options, "update", "--error-on=any")
        if refreshed.rc != 0:
            remedy = "Repair the node's package sources, and run again."
            raise Problem("apt_failed", "apt could not read the package sources", refreshed.stderr[-1000:], remedy)
        available = run(["apt-cache", *options, "dumpavail"], timeout=600).stdout
        offered = set(re.findall(r"^Package: (\S+)", available, re.MULTILINE))
        given = [found for found in self._installed if found.name not in offered or PROTECTED.match(found.name)]
        status.write_text("".join(found.stanza() for found in given))
        return options

    def gather(self, names: list[str], content: Path, or_paths: Sequence[str]) -> None:
        (content / "partial").mkdir(parents=True)
        outcome = self._download(names, content)
        if outcome.rc != 0:
            # The headers of a site's own kernel come from no package.
            unknown = "Unable to locate package" in outcome.stderr
            if not (unknown and or_paths and all(map(os.path.exists, or_paths))):
                raise apt_failure(names, outcome)
            (content / "Packages").touch()
            return
        # Where a node needs a newer libc6, its libc6-dev must follow. Most nodes need none, so this may fail.
        gathered = {deb.name.partition("_")[0] for deb in content.glob("*.deb")}
        sources = {found.source for found in self._installed if found.name in gathered}
        self._download([*names, *(found.name for found in self._installed if found.source in sources)], content)
        (content / "Packages").write_text("".join(map(_index_entry, sorted(content.glob("*.deb")))), encoding="utf-8")

    def _download(self, names: list[str], content: Path) -> Completed:
        arguments = ["install", "--yes", "--download-only", "--no-install-recommends"]
        return apt_get(self._context, *self._options, "-o", f"Dir::Cache::archives={content}", *arguments, "--", *names)


def _index_entry(deb: Path) -> str:
    deb = deb.rename(deb.with_name(deb.name.replace("%", "-")))  # apt would read it as an escape
    control = run(["dpkg-deb", "--field", str(deb)]).stdout.rstrip("\n")
    return f"{control}\nFilename: ./{deb.name}\nSize: {deb.stat().st_size}\nSHA256: {sha256_of(deb)}\n\n"
