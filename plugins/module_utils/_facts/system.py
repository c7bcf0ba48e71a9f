"""The operating system, and whether it is a container's."""

from __future__ import annotations

import os
from pathlib import Path

from .._base.sysroot import Sysroot, Unknown, first_match, parse_fields, to_int
from .records import OperatingSystem

_CONTAINER_MARKS = {
    "/run/secrets/kubernetes.io": "kubernetes",
    "/.dockerenv": "docker",
    "/run/.containerenv": "podman",
    "/.singularity.d": "apptainer",
}
_KERNEL_FILES = {"kernel": "osrelease", "machine": "arch", "hostname": "hostname", "boot_id": "random/boot_id"}


def unknown_os() -> OperatingSystem:
    return {
        "id": None,
        "version": None,
        "like": None,
        "kernel": None,
        "machine": None,
        "hostname": None,
        "boot_id": None,
        "glibc": None,
        "cpus": None,
        "memory_mb": None,
        "systemd": None,
        "container": None,
        "apt": None,
        "root": None,
    }


def read_os(root: Sysroot, unknown: Unknown) -> OperatingSystem:
    release = parse_fields(root.text("/etc/os-release") or root.text("/usr/lib/os-release"), "=")
    kernel = {key: root.text(f"/proc/sys/kernel/{name}", 256) or None for key, name in _KERNEL_FILES.items()}
    if root.live:
        uname = os.uname()
        kernel.update(kernel=uname.release, machine=uname.machine, hostname=uname.nodename)
    facts: OperatingSystem = {
        "id": release.get("ID"),
        "version": release.get("VERSION_ID"),
        "like": release.get("ID_LIKE", "").split(),
        "kernel": kernel["kernel"],
        "machine": kernel["machine"],
        "hostname": kernel["hostname"],
        "boot_id": kernel["boot_id"],
        "glibc": _glibc() if root.live else None,
        "cpus": _cpus(root),
        "memory_mb": _memory_mb(root),
        "systemd": root.exists("/run/systemd/system"),
        "container": read_container(root),
        "apt": root.exists("/usr/bin/apt-get"),
        "root": os.geteuid() == 0,
    }
    reasons = {
        "id": root.why("/etc/os-release"),
        "version": "/etc/os-release gives no VERSION_ID",
        **{key: root.why(f"/proc/sys/kernel/{name}") for key, name in _KERNEL_FILES.items()},
        "glibc": "the C library is not glibc" if root.live else "not read under a sysroot",
        "cpus": root.why("/proc/cpuinfo"),
        "memory_mb": root.why("/proc/meminfo"),
    }
    unknown.update({f"os.{key}": reason for key, reason in reasons.items() if facts.get(key) is None})
    return facts


def machine_identity() -> str | None:
    """The same for all logins to one system. Containers share a boot, and clones a machine id, so neither would do."""
    try:
        boot, root = Path("/proc/sys/kernel/random/boot_id").read_text().strip(), os.stat("/")
        return f"{boot} {os.uname().nodename} {os.readlink('/proc/self/ns/pid')} {root.st_dev}:{root.st_ino}"
    except OSError:
        return None


def read_container(root: Sysroot) -> str | None:
    for path, kind in _CONTAINER_MARKS.items():
        if root.exists(path):
            return kind
    first_process = (root.text("/proc/1/environ") or "").replace("\0", "\n")
    if "KUBERNETES_SERVICE_HOST=" in first_process:
        return "kubernetes"
    return (
        first_match(r"^([\w-]+)$", root.text("/run/systemd/container"))
        or first_match(r"^container=([\w-]+)$", first_process)
        or first_match(r"/(docker|lxc)[/.-]", root.text("/proc/1/cgroup"))
    )


def _glibc() -> str | None:
    try:
        return first_match(r"glibc (\S+)", os.confstr("CS_GNU_LIBC_VERSION"))
    except (OSError, ValueError):
        return None


# Builds size themselves by the next two, so a container's quota counts.
def _cpus(root: Sysroot) -> int | None:
    if not root.live:
        return sum(line.startswith("processor") for line in (root.text("/proc/cpuinfo") or "").splitlines()) or None
    cpus = len(os.sched_getaffinity(0))
    quota = [to_int(word) for word in (root.text("/sys/fs/cgroup/cpu.max") or "").split()]
    return min(cpus, max(1, quota[0] // quota[1])) if len(quota) == 2 and quota[0] and quota[1] else cpus


def _memory_mb(root: Sysroot) -> int | None:
    total_kb = to_int(first_match(r"^MemTotal:\s*(\d+)", root.text("/proc/meminfo")))
    if total_kb is None:
        return None
    limit = to_int(root.text("/sys/fs/cgroup/memory.max"))
    return min(total_kb >> 10, limit >> 20) if limit else total_kb >> 10
