"""Whether the node is at work, and which scheduler hands out its work."""

from __future__ import annotations

from typing import TYPE_CHECKING

from .._base.guard import guarded
from .._base.sysroot import Sysroot, Unknown, first_match
from .._gpu.inventory import read_nvidia
from .._gpu.records import Inventory
from .amd import kfd_folder
from .nvidia import driver_loaded, nvml_failure

if TYPE_CHECKING:
    from .records import Busy, Scheduler, Workload

# As the kernel names them, cut to 15 characters. The first is both the MPS server and its control daemon.
_GPU_DAEMONS = (
    "nvidia-cuda-mps",
    "nv-hostengine",
    "dcgm-exporter",
    "nvidia-persiste",
    "nv-fabricmanage",
    "nvidia-imex",
    "rdcd",
)
SLURM_FOLDERS = ("/etc/slurm", "/run/slurm/conf")  # the second is a configless node's
_SCHEDULERS: dict[Scheduler, tuple[str, ...]] = {"slurm": ("slurmd", "slurmstepd"), "kubernetes": ("kubelet",)}


def read_busy(timeout: float = 20) -> Busy:
    return read_workload(Sysroot(), read_nvidia(timeout), timeout, {})["busy"]


def read_workload(root: Sysroot, nvml: Inventory | None, timeout: float, unknown: Unknown) -> Workload:
    """The facts busy and scheduler."""

    def read(reasons: Unknown) -> Workload:
        names = _process_names(root)
        return {"busy": _busy(root, nvml, names, reasons), "scheduler": _scheduler(root, names)}

    workload = guarded("busy.state", read, None, timeout, unknown)
    if workload is None:
        unknown["scheduler"] = unknown["busy.state"]
        return {"busy": {"state": None, "reasons": [unknown["busy.state"]]}, "scheduler": None}
    return workload


def _process_names(root: Sysroot) -> dict[str, str]:
    names = {pid: root.text(f"/proc/{pid}/comm", 64) for pid in root.names("/proc") or [] if pid.isdigit()}
    return {pid: name for pid, name in names.items() if name}


def _scheduler(root: Sysroot, names: dict[str, str]) -> Scheduler | None:
    """An enabled daemon counts too: a node stays the scheduler's while it is drained and stopped."""
    for scheduler, daemons in _SCHEDULERS.items():
        enabled = root.link_name(f"/etc/systemd/system/multi-user.target.wants/{daemons[0]}.service")
        if enabled or any(name in daemons for name in names.values()):
            return scheduler
    return None


def _busy(root: Sysroot, nvml: Inventory | None, names: dict[str, str], unknown: Unknown) -> Busy:
    doubts: list[str] = []
    reasons = [
        f"process {pid}{f' ({names[pid]})' if pid in names else ''} uses {what}"
        for pid, what in [*_nvidia_users(root, nvml, doubts), *_amd_users(root, doubts)]
        if names.get(pid) not in _GPU_DAEMONS
    ]
    reasons += _slurm_jobs(root, names)
    if root.live and "1" not in names:
        doubts.append("other users' processes are hidden, so a scheduler's job would not be seen")
    if reasons or not doubts:
        return {"state": bool(reasons), "reasons": reasons}
    unknown["busy.state"] = "; ".join(doubts)
    return {"state": None, "reasons": doubts}


def _nvidia_users(root: Sysroot, nvml: Inventory | None, doubts: list[str]) -> list[tuple[str, str]]:
    failure = nvml_failure(nvml)
    if nvml is None or failure:
        # Without a driver nothing can be using a GPU.
        if driver_loaded(root, nvml):
            doubts.append(f"the GPUs' processes could not be listed: {failure}")
        return []
    silent = [gpu["index"] for gpu in nvml["unreachable"]]
    silent += [gpu["index"] for gpu in nvml["gpus"] if gpu["processes"] is None]
    doubts += [f"the processes of GPU {index} could not be listed" for index in silent]
    return [(str(pid), f"GPU {gpu['index']}") for gpu in nvml["gpus"] for pid in gpu["processes"] or []]


def _amd_users(root: Sysroot, doubts: list[str]) -> list[tuple[str, str]]:
    kfd = kfd_folder(root)
    pids = root.names(f"{kfd}/proc") if kfd else []
    if pids is None:
        doubts.append(f"the GPUs' processes could not be listed: {root.why(f'{kfd}/proc')}")
    return [(pid, "an AMD GPU") for pid in pids or [] if not _only_watches(root, f"{kfd}/proc/{pid}")]


def _only_watches(root: Sysroot, process: str) -> bool:
    """KFD lists all that have opened it, as monitors do. A job has a queue or GPU memory; in doubt it is one."""
    memory = [root.text(f"{process}/{name}", 64) for name in root.names(process) or [] if name.startswith("vram_")]
    return set(memory) == {"0"} and not root.names(f"{process}/queues") and not root.denied(f"{process}/queues")


def _slurm_jobs(root: Sysroot, names: dict[str, str]) -> list[str]:
    titles = [root.text(f"/proc/{pid}/cmdline") or "" for pid, name in names.items() if name == "slurmstepd"]
    # With cgroup v2, "slurmstepd infinity" runs on idle nodes too, to keep Slurm's scope alive.
    jobs = {first_match(r"\[(\d+)[.\]]", title) for title in titles if "infinity" not in title}
    return sorted(f"Slurm job {job} is running" if job else "a Slurm job is running" for job in jobs)
