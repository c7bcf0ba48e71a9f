"""The mount, process and network namespaces that hold one lab, and end with the process that made them."""

import fcntl
import os
import shutil
import subprocess
import sys
import tempfile
from pathlib import Path

from support.lab.cache import CACHE, LabError, call

DATA = Path(__file__).parent / "data"
LABS = CACHE / "labs"
SUBNET = "10.77.0"
SERVER = f"{SUBNET}.1"
PROGRAMS = ("apt-ftparchive", "gcc", "ip", "mmdebstrap", "nsenter", "ssh", "systemd-nspawn", "unshare")
# Outlives a killed owner, to remove the one thing that the kernel leaves: the empty cgroups.
KEEPER = 'cgroup=$1; shift; unshare --mount --net --pid --fork --kill-child "$@"; find "$cgroup" -type d -delete'


class LabUnavailable(LabError):
    """This machine cannot hold a lab."""


class Sandbox:
    def __init__(self):
        if os.geteuid() != 0:
            raise LabUnavailable("the lab needs root")
        if missing := [program for program in PROGRAMS if not shutil.which(program)]:
            raise LabUnavailable(
                f"{', '.join(missing)} not found: install the packages in tests/support/lab/packages.txt"
            )
        self._keeper = None
        self._cgroup_mount = _cgroup_mount()
        self.folder, self._lock = _claim_folder()
        own = Path("/proc/self/cgroup").read_text().partition("0::/")[2].splitlines()[0]
        self.cgroup = self._cgroup_mount / own / f"gpufabric-lab-{self.folder.name}"
        (self.folder / "cgroup").symlink_to(self.cgroup)

    def start(self):
        """Needs hosts, ssh_config and www in the folder."""
        try:
            self.cgroup.mkdir()
        except OSError as error:
            raise LabUnavailable(f"the lab cannot make a cgroup: {error}") from error
        init = ["sh", DATA / "sandbox.sh", self.folder, self._cgroup_mount, SERVER, sys.executable]
        log = self.folder / "sandbox.log"
        with open(log, "w") as errors:
            self._keeper = subprocess.Popen(
                ["sh", "-c", KEEPER, "keeper", self.cgroup, *init],
                stdin=subprocess.PIPE,
                stdout=subprocess.PIPE,
                stderr=errors,
                pass_fds=[self._lock],
                start_new_session=True,
            )
        with self._keeper.stdout as ready:
            self.pid = int(ready.readline() or 0)
        if not self.pid:
            raise LabUnavailable(f"the lab cannot make its namespaces: {log.read_text().strip()}")

    def close(self):
        if self._keeper:
            self._keeper.stdin.close()
            self._keeper.wait(60)
        _remove(self.folder)
        os.close(self._lock)

    def command(self, *argv):
        """The command line that runs argv inside."""
        return ["nsenter", f"--target={self.pid}", "--mount", "--net", "--pid", *map(str, argv)]

    def call(self, *argv):
        return call(*self.command(*argv))

    def view(self, path):
        """Where this process finds a path that is mounted only inside."""
        return Path(f"/proc/{self.pid}/root{path}")


def _cgroup_mount():
    for mount in (Path("/sys/fs/cgroup"), Path("/sys/fs/cgroup/unified")):
        if (mount / "cgroup.controllers").exists():
            return mount
    raise LabUnavailable("the lab needs cgroup v2")


def _lock(folder, flags=0):
    descriptor = os.open(folder, os.O_RDONLY)
    try:
        fcntl.flock(descriptor, fcntl.LOCK_EX | flags)
    except BlockingIOError:
        os.close(descriptor)
        return None
    return descriptor


def _claim_folder():
    """A new locked folder. A folder that nobody locks belongs to a dead lab, and is removed."""
    LABS.mkdir(parents=True, exist_ok=True)
    everything = _lock(LABS)
    try:
        for folder in LABS.iterdir():
            try:
                dead = _lock(folder, fcntl.LOCK_NB)
            except FileNotFoundError:  # its lab has just closed
                continue
            if dead is not None:
                _remove(folder)
                os.close(dead)
        folder = Path(tempfile.mkdtemp(dir=LABS, prefix=""))
        return folder, _lock(folder)
    finally:
        os.close(everything)


def remove_cgroup(cgroup):
    for folder, _children, _files in os.walk(cgroup, topdown=False):
        os.rmdir(folder)


def _remove(folder):
    remove_cgroup((folder / "cgroup").resolve())
    if folder.exists():
        shutil.rmtree(folder)
