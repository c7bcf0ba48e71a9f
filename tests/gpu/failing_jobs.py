"""Makes real NCCL jobs fail, all at once on one GPU, and keeps each one's logs in a folder. Changes no GPU setting.

python tests/gpu/failing_jobs.py FOLDER
"""

import contextlib
import os
import signal
import subprocess
import sys
import time
from pathlib import Path
from typing import NamedTuple

RANK_PROGRAM = Path(__file__).with_name("failing_rank.py")
FIRST_PORT = 29610
DEADLINE = 80  # ranks whose peer has gone may never exit


class Job(NamedTuple):
    fault: str
    ranks: int
    env: dict[str, str]
    launcher: str = "torchrun"  # or "nodes", a torchrun for each rank; or "none"
    flags: tuple[str, ...] = ()


INFO, WARN = {"NCCL_DEBUG": "INFO"}, {"NCCL_DEBUG": "WARN"}
JOBS = {
    "healthy": Job("none", 2, INFO),
    "duplicate_gpu": Job("one_gpu", 2, {}),
    "no_interface": Job("none", 2, {**WARN, "NCCL_SOCKET_IFNAME": "ib7"}),
    "no_network": Job("none", 2, {**INFO, "NCCL_NET": "Missing"}),
    "killed": Job("killed", 3, WARN, "nodes"),
    "killed_silently": Job("killed", 3, INFO, "none"),
    "stalls": Job("stalls", 3, {}),
    "late": Job("late", 2, {}),
    "other_collective": Job("other_collective", 3, WARN),
    "other_size": Job("other_size", 2, WARN),
    "raises": Job("raises", 3, INFO, "nodes"),
    "out_of_memory": Job("out_of_memory", 2, {}, flags=("--tee=3",)),
}


def start(job: Job, folder: Path, port: int, backend: str) -> list[subprocess.Popen]:
    folder.mkdir(parents=True)
    env = {
        **{name: value for name, value in os.environ.items() if name != "NCCL_DEBUG"},
        "NCCL_SOCKET_IFNAME": "lo",
        "GLOO_SOCKET_IFNAME": "lo",
        "OMP_NUM_THREADS": "1",
        "TORCH_FR_BUFFER_SIZE": "100",
        "TORCH_FR_DUMP_TEMP_FILE": str(folder / "trace_"),
        "TORCH_NCCL_DUMP_ON_TIMEOUT": "1",
        "TORCH_NCCL_WAIT_TIMEOUT_DUMP_MILSEC": "2000",
        **job.env,
    }
    program = [str(RANK_PROGRAM), job.fault, str(folder), backend]
    torchrun = ["-m", "torch.distributed.run", "--master-addr=127.0.0.1", f"--master-port={port}", *job.flags]

    def launch(log: str, arguments: list[str], **more: str) -> subprocess.Popen:
        with open(folder / log, "wb") as output:
            return subprocess.Popen([sys.executable, *arguments], env=env | more, stdout=output, stderr=output)

    if job.launcher == "torchrun":
        return [launch("job.log", [*torchrun, f"--nproc-per-node={job.ranks}", *program])]
    if job.launcher == "nodes":
        nodes = [*torchrun, f"--nnodes={job.ranks}"]
        return [launch(f"node{rank}.log", [*nodes, f"--node-rank={rank}", *program]) for rank in range(job.ranks)]
    group = {"MASTER_ADDR": "127.0.0.1", "MASTER_PORT": str(port), "WORLD_SIZE": str(job.ranks)}
    return [launch(f"rank{rank}.log", program, RANK=str(rank), **group) for rank in range(job.ranks)]


def run_all(root: Path, backend: str = "nccl", jobs: dict[str, Job] = JOBS) -> None:
    deadline = time.monotonic() + DEADLINE
    started = {name: start(job, root / name, FIRST_PORT + n, backend) for n, (name, job) in enumerate(jobs.items())}
    for name, launchers in started.items():
        for launcher in launchers:
            with contextlib.suppress(subprocess.TimeoutExpired):
                launcher.wait(max(deadline - time.monotonic(), 0))
        print(name, "exited with", [launcher.poll() for launcher in launchers], flush=True)
        stop(root / name, launchers)


def stop(folder: Path, launchers: list[subprocess.Popen]) -> None:
    """The launchers first, so that the log does not tell of this. torchrun's ranks have sessions of their own."""
    running = [launcher for launcher in launchers if launcher.poll() is None]
    for launcher in running:
        launcher.kill()
        launcher.wait()
    for marker in folder.glob("pid.*") if running else ():
        with contextlib.suppress(ProcessLookupError):
            os.kill(int(marker.suffix[1:]), signal.SIGKILL)
    for marker in [*folder.glob("pid.*"), *folder.glob("ready.*")]:
        marker.unlink()


if __name__ == "__main__":
    run_all(Path(sys.argv[1]).resolve())
