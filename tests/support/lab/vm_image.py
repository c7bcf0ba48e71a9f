"""The disk of a virtual machine: a container's image, with Debian's kernel and a stand-in NVIDIA driver."""

import lzma
import shutil

from support.lab.cache import cached, call
from support.lab.images import HERE, SUDO_PASSWORD, image, listed
from support.lab.repositories import download

RELEASE = "12"
# Runs a script in a copy of a root file system, with a folder of inputs as /mnt.
CHROOT = """
    mount --bind /dev "$1/dev"
    mount -t proc proc "$1/proc"
    mount -t tmpfs tmpfs "$1/run"
    mount --bind -o ro "$2" "$1/mnt"
    exec chroot "$1" sh -ec "$3"
"""
INSTALL = """
    printf '#!/bin/sh\\nexit 101\\n' >/usr/sbin/policy-rc.d
    chmod 755 /usr/sbin/policy-rc.d
    echo 'deb [trusted=yes] file:/mnt ./' >/etc/apt/sources.list
    apt-get update
    INITRD=No apt-get install --yes --no-install-recommends {packages}
    rm -r /usr/sbin/policy-rc.d /var/lib/apt/lists/*
    apt-get clean
"""


def _chroot(root, inputs, script):
    env = {"PATH": "/usr/sbin:/usr/bin:/sbin:/bin", "DEBIAN_FRONTEND": "noninteractive"}
    call("unshare", "--mount", "sh", "-ec", CHROOT, "sh", root, inputs, script, env=env, umask=0o022)


def _packages():
    base, packages = image(RELEASE), listed("vm.txt")
    debs = cached(
        "vm-debs", (base.name, packages), lambda folder: download(folder, RELEASE, without_recommends=packages)
    )

    def build(root):
        call("cp", "--archive", f"{base}/.", root)
        _chroot(root, debs, INSTALL.format(packages=" ".join(packages)))

    return cached("vm-packages", (debs.name, INSTALL), build)


def vm_disks():
    """A folder with root.img, boot.img and vmlinux."""
    packages, guest = _packages(), HERE / "guest"
    sources = [(path.name, path.read_bytes()) for path in sorted(guest.rglob("*")) if path.is_file()]

    def build(folder):
        root, boot = folder / "root", folder / "boot"
        call("cp", "--archive", packages, root)
        # The usual password hash is slow on purpose.
        _chroot(root, guest, f"sh /mnt/setup.sh; echo ops:{SUDO_PASSWORD} | chpasswd -c SHA256 -s 1000")
        (root / "boot").rename(boot)
        (root / "boot").mkdir()
        # Unpacked here, which saves the emulator seconds at each boot.
        packed = next(boot.glob("vmlinuz-*")).read_bytes()
        (folder / "vmlinux").write_bytes(lzma.LZMADecompressor().decompress(packed[packed.index(b"\xfd7zXZ\0") :]))
        call("mke2fs", "-q", "-t", "ext4", "-d", root, folder / "root.img", "6G")
        # With no journal, so that power.sh can read it whenever the machine is off.
        call("mke2fs", "-q", "-t", "ext2", "-d", boot, folder / "boot.img", "128M")
        shutil.rmtree(root)
        shutil.rmtree(boot)

    return cached("vm-disks", (packages.name, sources), build)
