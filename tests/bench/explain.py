"""gpufabric explain on a log of 1 GB, beside grep -c."""

import json
import os
import random
import re
import statistics
import subprocess
import sys
import tempfile
from pathlib import Path

from bench.figure import Figure, ratio

ROOT = Path(__file__).parents[2]
REAL = ROOT / "tests/support/job_logs"
SIZE = 1 << 30
RANKS, STALLED = 4096, 1234


def measure(wanted):
    with tempfile.TemporaryDirectory() as folder:
        log = Path(folder, "job.log")
        write_log(log, SIZE)
        # An installed package is compiled; a first small run does that here.
        python = (sys.executable, "-X", f"pycache_prefix={folder}")
        _cost(*python, "-m", "gpufabric", "explain", REAL / "healthy")
        greps, runs = [], []
        for _turn in range(3):
            greps.append(_cost("grep", "-c", "NCCL WARN", log))
            runs.append(_cost(*python, "-m", "gpufabric", "explain", "--json", log))
    first = json.loads(runs[0][2])["findings"][0]
    assert (first["id"], first["hosts"]) == ("rank_behind", [f"gpu{STALLED // 8:03}"]), first
    seconds, baseline = (statistics.median(cost[0] for cost in costs) for costs in (runs, greps))
    yield ratio("explain_vs_grep", seconds, baseline, "s", target=10)
    yield Figure("explain_memory_mb", max(cost[1] for cost in runs), "a log of 1 GiB", target=200)


def write_log(path, size):
    """A real job's lines, for many ranks: the start, then steps between NCCL's INFO lines, then one rank stalls."""
    dice = random.Random(1)
    start = [line for line in _real("healthy/job.log") if line.startswith("gpu01:733:")]
    start = "".join(line for line in start if "Destroy" not in line)
    victim = "".join(line for line in _real("stalls/job.log") if line.startswith("[rank0]"))
    stalled = "".join(line for line in _real("stalls/job.log") if line.startswith("[rank1]"))
    with path.open("w") as log:
        for rank in range(RANKS):
            own = start.replace("gpu01:733:", f"gpu{rank // 8:03}:{7000 + rank}:")
            log.write(own.replace("rank 0 nranks 2", f"rank {rank} nranks {RANKS}"))
        while log.tell() < size:
            log.writelines(_step(dice))
        for rank in range(RANKS):
            log.write(re.sub(r"(\[rank|Rank )\d\]", rf"\g<1>{rank}]", stalled if rank == STALLED else victim))


def _step(dice):
    for rank in dice.sample(range(RANKS), 200):
        send, receive, comm = (dice.getrandbits(47) for _pointer in range(3))
        own = f"gpu{rank // 8:03}:{7000 + rank}:{7000 + rank} [{rank % 8}] NCCL INFO"
        yield (
            f"{own} {dice.choice(('AllReduce', 'AllGather', 'ReduceScatter'))}: opCount {dice.getrandbits(20):x} "
            f"sendbuff {send:#x} recvbuff {receive:#x} count {dice.getrandbits(24)} datatype 9 op 0 root 0 "
            f"comm {comm:#x} [nranks={RANKS}]\n"
            f"{own} Channel {dice.randrange(32):02}/0 : {rank}[{rank % 8}] -> {(rank + 8) % RANKS}[{rank % 8}] "
            f"[send] via NET/IB/{rank % 8}/GDRDMA\n"
            f"[rank{rank}]: step {dice.getrandbits(16)} | loss {dice.random():.4f} | error rate {dice.random():.3f} | "
            f"timeout=600 | {dice.uniform(300, 400):.1f} TFLOP/s\n"
        )


def _real(name):
    return (REAL / name).read_text().splitlines(keepends=True)


def _cost(*command):
    """CPU seconds, peak MB and the output. CPU time, so that other work on the machine counts for neither side."""
    env = {**os.environ, "PYTHONPATH": str(ROOT / "src"), "PYTHONDONTWRITEBYTECODE": ""}
    with subprocess.Popen(command, stdout=subprocess.PIPE, env=env) as child:
        output = child.stdout.read()
        usage = os.wait4(child.pid, 0)[2]
    return usage.ru_utime + usage.ru_stime, usage.ru_maxrss / 1024, output
