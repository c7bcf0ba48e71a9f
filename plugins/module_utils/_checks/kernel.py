"""Checks of kernel modules, and of the limit on locked memory."""

from __future__ import annotations

from typing import Iterator

from .._facts.records import Memlock
from .checklist import Checklist
from .host_view import adapters, in_container
from .peer_memory import loaded_peer_modules, why_a_peer_module_is_needed
from .subject import Subject

CHECKS: Checklist[None] = Checklist()


@CHECKS.check(
    "peer_module_not_loaded",
    "warning",
    "NICs cannot reach GPU memory, because the peer memory module is not loaded",
    "Run the role gpudirect, or load the module with modprobe now and at each boot.",
)
def _peer_module_not_loaded(node: Subject) -> Iterator[str]:
    kernel = node.observation["kernel"]
    loadable = kernel["peer_modules"] and kernel["peer_memory_api"] and not in_container(node)
    if loadable and not loaded_peer_modules(node) and (lack := why_a_peer_module_is_needed(node)):
        name = kernel["peer_modules"][0]
        yield f"{name} is installed, and /sys/module/{name}/initstate is not live; {lack}"


@CHECKS.check(
    "peer_modules_clash",
    "warning",
    "both nvidia_peermem and nv_peer_mem are loaded",
    "Remove nv_peer_mem, the older one.",
)
def _peer_modules_clash(node: Subject) -> Iterator[str]:
    loaded = loaded_peer_modules(node)
    if len(loaded) > 1:
        yield from (f"/sys/module/{name}/initstate is live" for name in loaded)


@CHECKS.check(
    "ssh_memlock",
    "warning",
    "jobs that start over SSH cannot lock enough memory",
    "Run the role job_env, or put `* - memlock unlimited` in /etc/security/limits.d. sshd needs `UsePAM yes`.",
)
def _ssh_memlock(node: Subject) -> Iterator[str]:
    limit = _small_memlock(node)
    if limit and adapters(node) and not in_container(node) and not node.facts["scheduler"]:
        ignored = f"; sshd has `UsePAM no`, so {limit['ignored']} is not applied" if limit.get("ignored") else ""
        yield f"Max locked memory in {limit['path']}, an SSH session's, is {limit['bytes']} bytes{ignored}"


@CHECKS.check(
    "container_memlock",
    "warning",
    "jobs in this container cannot lock enough memory",
    "Start it with --ulimit memlock=-1, or with the capability IPC_LOCK.",
)
def _container_memlock(node: Subject) -> Iterator[str]:
    limit = _small_memlock(node)
    if limit and in_container(node) and any(port["device_file"] for port in adapters(node)):
        yield f"Max locked memory in {limit['path']} is {limit['bytes']} bytes, and CapEff lacks IPC_LOCK"


def _small_memlock(node: Subject) -> Memlock | None:
    health = node.facts["host_health"]
    return health["small_memlock"] if health else None
