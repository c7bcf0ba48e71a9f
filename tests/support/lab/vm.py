"""A node that is an emulated machine with a kernel of its own."""

import os
import subprocess
import tarfile
import time

from support.lab.cache import CUDA_HOME, LabError, call, cuda_toolkit
from support.lab.images import USERS
from support.lab.local_node import LIBRARIES, LocalNode
from support.lab.node import BOOT_SECONDS, SHARED_CONNECTION
from support.lab.sandbox import DATA
from support.lab.vm_image import RELEASE, vm_disks

# These stay on this machine, where the lab can change them at any time; the node has links to them.
LIVE = ("etc/hosts", "etc/simgpu.conf", f"{LIBRARIES}/libcuda.so.1", f"{LIBRARIES}/libnvidia-ml.so.1")
CONNECT = 'ip tuntap add "$1" mode tap; ip link set "$1" master bridge0 up'
NVCC = """#!/bin/sh
case $1 in
--version) echo '{version}' ;;
--list-gpu-code) echo '{codes}' ;;
*) echo 'nvcc: this stand-in cannot compile' >&2; exit 1 ;;
esac
"""


class VirtualMachine(LocalNode):
    def __init__(self, sandbox, name, address, *, release, toolkit, torch, shared):
        if release != RELEASE or torch or shared:
            raise LabError(f"a virtual machine has Debian {RELEASE}, no torch and no shared folders")
        super().__init__(sandbox, name, address)
        self._disks = vm_disks()
        self._number = int(address.rpartition(".")[2])
        self._seen_boots = 0
        self._logs = self._folder / "lab"  # the node's /run/lab
        self._root = self._logs / "root"
        call("mkdir", "-p", *(self._root / path for path in (LIBRARIES, "etc/systemd/system")), umask=0o022)
        call("qemu-img", "create", "-fqcow2", "-Fraw", "-b", self._disks / "root.img", self._folder / "root.qcow2")
        call("cp", "--sparse=always", self._disks / "boot.img", self._folder)
        (self._folder / "boots").touch()
        self._configure(release)
        if toolkit:
            self._put_toolkit()
        self._pack([*LIVE, f"{CUDA_HOME}/compat"] if toolkit else LIVE)
        sandbox.call("sh", "-ec", CONNECT, "sh", f"tap{self._number}")

    def _put_toolkit(self):
        """It describes itself as the containers' toolkit does, and compiles nothing."""
        nvcc = cuda_toolkit() / "bin/nvcc"
        answers = {"version": call(nvcc, "--version").strip(), "codes": call(nvcc, "--list-gpu-code").strip()}
        call("mkdir", "-p", self._root / CUDA_HOME, umask=0o022)
        self._put(f"{CUDA_HOME}/bin/nvcc", NVCC.format(**answers), 0o755)
        self._put(f"{CUDA_HOME}/version.json", '{"cuda": {"version": "13.0.0"}}\n')
        self._put(f"{CUDA_HOME}/include/cuda.h", "#define CUDA_VERSION 13000\n")
        self._put(f"{CUDA_HOME}/include/cccl/cuda/std/tuple", "")
        (self._root / "usr/local/cuda").symlink_to("cuda-13.0")

    def _pack(self, live):
        """The first boot unpacks this over the disk."""
        with tarfile.open(self._logs / "first-boot.tar", "w") as archive:
            for path in sorted(self._root.rglob("*")):
                name = str(path.relative_to(self._root))
                if name not in live and (path.is_symlink() or path.is_file() or path.name == ".ssh"):
                    archive.add(path, name, recursive=False)
            for name in live:
                link = tarfile.TarInfo(name)
                link.type, link.linkname = tarfile.SYMTYPE, f"/run/lab/root/{name}"
                archive.addfile(link)

    def set_machine(self, machine):
        """Only the simulated libraries follow: /sys and /proc are the kernel's."""
        self.machine = machine
        self._set_driver(machine)

    def reboot(self):
        """Reboot from inside, and return when the node is up again."""
        self.run("systemctl", "reboot", check=False)
        deadline = time.monotonic() + BOOT_SECONDS
        while self._boots() == self._seen_boots:
            if time.monotonic() > deadline:
                raise LabError(f"{self.name} did not go down:\n{self.console()[-3000:]}")
            time.sleep(0.1)
        self.wait()

    def wait(self):
        if self.powered and self._boots() != self._seen_boots:
            self._disconnect()
            self._booting = True
        if self._booting:
            super().wait()
            self._seen_boots = self._boots()

    def _boots(self):
        return len((self._folder / "boots").read_text().splitlines())

    def _disconnect(self):
        """A kernel that is gone closes no connections."""
        for user in USERS:
            ssh = self._sandbox.command("ssh", *SHARED_CONNECTION, "-Oexit", f"{user}@{self.name}")
            subprocess.run(ssh, capture_output=True, check=False)

    def _power_on(self):
        supervisor = ["sh", DATA / "power.sh", self._folder, self._disks, self._number, self.address]
        with open(self._folder / "console", "w") as console:
            self._process = subprocess.Popen(
                self._sandbox.command(*supervisor),
                stdin=subprocess.DEVNULL,
                stdout=console,
                stderr=console,
                env={"PATH": os.environ["PATH"]},
                start_new_session=True,
            )

    def _power_off(self, orderly):
        if not self.powered:
            return
        if orderly:
            self.run("systemctl", "poweroff", check=False)
        else:
            self._sandbox.call("sh", "-c", 'kill -KILL "$(cat "$1")"', "sh", self._folder / "qemu.pid")
        self._process.wait(120)
        self._disconnect()
