"""What containers and virtual machines have in common: a process on this machine, and the lab's files."""

import os
import platform
import shutil

from support.lab.cache import CUDA_HOME
from support.lab.images import PYTHONS, USERS, simulated_libraries
from support.lab.node import Node
from support.lab.sandbox import DATA, SERVER
from support.lab.sim.build import HIP_LIBRARY
from support.lab.sim.config import write_config

LIBRARIES = f"usr/lib/{platform.machine()}-linux-gnu"
# Timers would take apt's lock and write files in the middle of a test.
MASKED = ("timers.target", "console-getty.service", "e2scrub_reap.service")
LOGS = ("modules", "builds")  # in /run/lab, and kept outside the node


class LocalNode(Node):
    """A subclass sets `_root`, where the node's files go, and `_logs`, the folder of LOGS."""

    def __init__(self, sandbox, name, address):
        super().__init__(sandbox, name, address)
        self._process = None
        self._folder = sandbox.folder / "nodes" / name

    def _configure(self, release):
        lab = self._sandbox.folder
        self._put("etc/hostname", f"{self.name}\n")
        self._put("etc/hosts", (lab / "hosts").read_text())
        self._put("etc/resolv.conf", "")
        self._put("etc/apt/sources.list", f"deb [trusted=yes] http://{SERVER}/debian{release} ./\n")
        self._put(f"etc/python{PYTHONS[release]}/sitecustomize.py", (DATA / "sitecustomize.py").read_text())
        self._put("etc/ssh/ssh_host_ed25519_key", (lab / f"keys/{self.name}").read_text(), 0o600)
        self._put("etc/ssh/ssh_host_ed25519_key.pub", (lab / f"keys/{self.name}.pub").read_text())
        for user, uid in USERS.items():
            keys = self._put(f"{'home/' if uid else ''}{user}/.ssh/authorized_keys", (lab / "key.pub").read_text())
            for path, mode in ((keys, 0o600), (keys.parent, 0o700)):
                path.chmod(mode)
                os.chown(path, uid, uid)
        for unit in MASKED:
            (self._root / "etc/systemd/system" / unit).symlink_to("/dev/null")
        for log in LOGS:
            (self._logs / log).touch()
            (self._logs / log).chmod(0o666)

    def _put(self, name, text, mode=0o644):
        path = self._root / name
        path.parent.mkdir(parents=True, exist_ok=True)
        path.unlink(missing_ok=True)
        path.write_text(text)
        path.chmod(mode)
        return path

    def add_host(self, name, address):
        with open(self._root / "etc/hosts", "a") as hosts:
            hosts.write(f"{address} {name}\n")

    def _set_driver(self, machine):
        nvidia = any(gpu.arch.startswith("sm_") for gpu in machine.gpus)
        amd = any(gpu.arch.startswith("gfx") for gpu in machine.gpus)
        libraries, compat = self._root / LIBRARIES, self._root / CUDA_HOME / "compat"
        for name, present in (("libcuda.so.1", nvidia), ("libnvidia-ml.so.1", nvidia), (HIP_LIBRARY, amd)):
            (libraries / name).unlink(missing_ok=True)
            if present:
                shutil.copy(simulated_libraries() / name, libraries)
        if compat.exists():
            shutil.rmtree(compat)
        if machine.compat_cuda:
            shutil.copytree(simulated_libraries() / "compat", compat)
        write_config(machine, self._root / "etc/simgpu.conf")
        (self._root / "etc/simgpu.conf").chmod(0o644)

    def modules(self):
        return (self._logs / "modules").read_text().split()

    def builds(self):
        return (self._logs / "builds").read_text().split()

    def console(self):
        return (self._folder / "console").read_text(errors="replace")

    @property
    def powered(self):
        return self._process is not None and self._process.poll() is None
