"""One rank of a small NCCL job that goes wrong in the way that its first argument names. See failing_jobs.py."""

import os
import signal
import sys
import time
from concurrent.futures import ThreadPoolExecutor
from datetime import timedelta
from pathlib import Path

import torch
import torch.distributed as dist

FAULT, FOLDER, BACKEND = sys.argv[1], Path(sys.argv[2]), sys.argv[3]
RANK, RANKS = int(os.environ["RANK"]), int(os.environ["WORLD_SIZE"])
DEVICE = "cuda" if BACKEND == "nccl" else "cpu"
TIMEOUT = 15


def wait_for_the_others():
    """On a loaded machine the ranks start further apart than the group's timeout."""
    (FOLDER / f"ready.{RANK}").touch()
    while len(list(FOLDER.glob("ready.*"))) < RANKS:
        time.sleep(0.1)


def dump_as_json(after):
    time.sleep(after)
    (FOLDER / f"trace_{RANK}.json").write_bytes(torch._C._distributed_c10d._dump_nccl_trace_json())


def go_wrong(data):
    if FAULT == "killed":
        os.kill(os.getpid(), signal.SIGKILL)
    elif FAULT == "stalls":
        time.sleep(600)
    elif FAULT == "raises":
        raise ValueError("the batch has no labels")
    elif FAULT == "out_of_memory":
        torch.empty(1 << 40, dtype=torch.uint8, device=DEVICE)
    elif FAULT == "other_collective":
        dist.broadcast(data, 0)
    elif FAULT == "other_size":
        dist.all_reduce(data[: len(data) // 64])


def main():
    (FOLDER / f"pid.{os.getpid()}").touch()
    if FAULT != "one_gpu":
        os.environ["NCCL_HOSTID"] = f"node{RANK}"  # NCCL then takes the ranks for nodes, and lets them share a GPU
    data = torch.ones(1 << 18, device=DEVICE)
    wait_for_the_others()
    dist.init_process_group(BACKEND, timeout=timedelta(seconds=TIMEOUT))
    if FAULT == "late" and RANK == 0:
        time.sleep(600)
    for step in range(6):
        if step == 3 and FAULT in ("stalls", "other_collective"):
            ThreadPoolExecutor().submit(dump_as_json, TIMEOUT / 2)
        if step == 3 and RANK == 1:
            go_wrong(data)
        dist.all_reduce(data)
        print(f"rank {RANK} step {step} sum {data[0].item()} error rate 0.0 timeout={TIMEOUT}", flush=True)
    dist.destroy_process_group()


main()
