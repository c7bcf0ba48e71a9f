"""Checks of kernel modules, and of the limit on locked memory."""

from __future__ import annotations

from collections.abc import Iterator

from ....module_utils._kernel.modules import SIGNING_REMEDY
from ....module_utils._kernel.observe import PEER_MODULES
from ..._components.gpudirect.component import why_no_dmabuf
from ..._config.versions import satisfies
from .base import Subject, check, declare
from .host import adapters, deepep, health, in_container

_FIRST_NVSHMEM_TO_READ_SYS_MODULE = "3.3.9"


def _loaded_peer_modules(node: Subject) -> list[str]:
    return [name for name in PEER_MODULES if name in node.seen["kernel"]["loaded"]]


def _why_a_peer_module_is_needed(node: Subject) -> str | None:
    relevant = node.facts["platform"] == "cuda" and node.facts["driver"] and adapters(node)
    return why_no_dmabuf(node.facts) if relevant else None


@check(
    "peer_module_not_loaded",
    "warning",
    "NICs cannot reach GPU memory, because the peer memory module is not loaded",
    "Run the role gpudirect, or load the module with modprobe now and at each boot.",
)
def _peer_module_not_loaded(node: Subject) -> Iterator[str]:
    kernel = node.seen["kernel"]
    loadable = kernel["peer_modules"] and kernel["peer_memory_api"] and not in_container(node)
    if loadable and not _loaded_peer_modules(node) and (lack := _why_a_peer_module_is_needed(node)):
        name = kernel["peer_modules"][0]
        yield f"{name} is installed, and /sys/module/{name}/initstate is not live; {lack}"


@check(
    "peer_modules_clash",
    "warning",
    "both nvidia_peermem and nv_peer_mem are loaded",
    "Remove nv_peer_mem, the older one.",
)
def _peer_modules_clash(node: Subject) -> Iterator[str]:
    loaded = _loaded_peer_modules(node)
    if len(loaded) > 1:
        yield from (f"/sys/module/{name}/initstate is live" for name in loaded)


@check(
    "nvshmem_misses_peer_module",
    "warning",
    "this NVSHMEM does not notice the loaded nvidia_peermem",
    f"Use NVSHMEM {_FIRST_NVSHMEM_TO_READ_SYS_MODULE} or later.",
)
def _nvshmem_misses_peer_module(node: Subject) -> Iterator[str]:
    nvshmem = (deepep(node) or {}).get("nvshmem") or {}
    old = nvshmem.get("version") and satisfies(nvshmem["version"], f"<{_FIRST_NVSHMEM_TO_READ_SYS_MODULE}")
    if old and health(node, "memory_peers") == [] and _loaded_peer_modules(node) and _why_a_peer_module_is_needed(node):
        yield f"{nvshmem['path']} is {nvshmem['version']}, which looks only in the empty /sys/kernel/mm/memory_peers"


@check(
    "gdrdrv_device_wrong",
    "warning",
    "gdrdrv is loaded, but jobs cannot open it",
    "Make /dev/gdrdrv anew at each boot, with the major in /proc/devices. The role gdrcopy does.",
)
def _gdrdrv_device_wrong(node: Subject) -> Iterator[str]:
    # A container need not have been given it, and the receipt of our own install covers it.
    covered = "gdrcopy" in node.seen["receipts"] and "gdrcopy" in node.components
    if (fault := health(node, "gdrdrv_fault")) and not in_container(node) and not covered:
        yield f"/proc/devices lists gdrdrv, and {fault}"


@check(
    "ssh_memlock",
    "warning",
    "jobs that start over SSH cannot lock enough memory",
    "Run the role job_env, or put `* - memlock unlimited` in /etc/security/limits.d. sshd needs `UsePAM yes`.",
)
def _ssh_memlock(node: Subject) -> Iterator[str]:
    limit = health(node, "small_memlock")
    if limit and adapters(node) and not in_container(node) and not node.facts["scheduler"]:
        ignored = f"; sshd has `UsePAM no`, so {limit['ignored']} is not applied" if limit["ignored"] else ""
        yield f"Max locked memory in {limit['path']}, an SSH session's, is {limit['bytes']} bytes{ignored}"


@check(
    "container_memlock",
    "warning",
    "jobs in this container cannot lock enough memory",
    "Start it with --ulimit memlock=-1, or with the capability IPC_LOCK.",
)
def _container_memlock(node: Subject) -> Iterator[str]:
    limit = health(node, "small_memlock")
    if limit and in_container(node) and any(port["device_file"] for port in adapters(node)):
        yield f"Max locked memory in {limit['path']} is {limit['bytes']} bytes, and CapEff lacks IPC_LOCK"


declare(
    "slurmd_memlock",
    "warning",
    "Slurm's jobs cannot lock enough memory",
    "Give slurmd.service LimitMEMLOCK=infinity, and restart it.",
)
declare(
    "memlock_limited",
    "warning",
    "jobs over the mesh cannot lock enough memory",
    "Look in the peer's /etc/security/limits.d.",
)
declare(
    "gpudirect_unavailable",
    "warning",
    "NICs cannot reach GPU memory: there is no DMA-BUF, and no peer memory module that loads",
    "Use the open driver on Linux 5.12 or later, or an RDMA stack that nvidia_peermem works with.",
)
declare(
    "ibgda_options_missing",
    "warning",
    "DeepEP may hang between nodes, because the driver lacks the IBGDA options",
    "Set gpudirect_ibgda=true, and reboot.",
)
declare(
    "ibgda_options_not_applied",
    "warning",
    "the IBGDA driver options were set before this boot, and are not live",
    "Rebuild the initramfs that the node really boots from, and reboot.",
)
declare(
    "nvidia_sources_missing",
    "warning",
    "GDRCopy cannot be built, because the kernel sources of the loaded driver are missing",
    "Install that driver's source or DKMS package.",
)
declare("gdrcopy_too_old", "warning", "GDRCopy is too old for this kernel", "Raise gdrcopy_version.")
declare("secure_boot_key", "warning", "the kernel may refuse gdrdrv, under Secure Boot", SIGNING_REMEDY)
declare(
    "gdrcopy_needs_host",
    "info",
    "a container has GDRCopy's library; the host must provide its module",
    "Run the role gdrcopy on the host, and start the container with --device /dev/gdrdrv.",
)
