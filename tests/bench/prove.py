"""On a real NVIDIA GPU: prove.yml with NCCL, against the same collectives under a bare torchrun."""

import json
import os
import shutil
import subprocess
import sys
import tempfile
import time
from pathlib import Path
from statistics import median

from bench.figure import Figure
from gpu.local import LOOPBACK, ROOT

REPEATS, RANKS = 3, 4
# The product's rank program, with torchrun in place of Ansible and the agent.
UNDER_TORCHRUN = """
import os, torch, torch.distributed as dist, prove_collectives, prove_rank
seat = {"node": 0, "ranks": int(os.environ["WORLD_SIZE"]), "gpus": torch.cuda.device_count()}
rank = prove_rank.Rank({"seat": seat, "nodes": 1}, int(os.environ["LOCAL_RANK"]))
rank.join = dist.init_process_group
assert prove_collectives.nccl(rank)
dist.barrier()
os._exit(0)
"""


def measure(wanted):
    # The first of each only warms the caches.
    pairs = [(_seconds(_prove), _seconds(_torchrun)) for _repeat in range(REPEATS + 1)][1:]
    ours, bare = map(median, zip(*pairs, strict=True))
    yield Figure("prove_seconds_over_torchrun", ours - bare, f"{ours:.1f} s less {bare:.1f} s", target=10)


def _seconds(work):
    with tempfile.TemporaryDirectory() as folder:
        started = time.monotonic()
        work(Path(folder))
        return time.monotonic() - started


def _prove(folder):
    settings = {"gpufabric_python": sys.executable, "gpufabric_prefix": f"{folder}/prefix"}
    settings.update(gpufabric_report_dir=str(folder), gpufabric_prove_env=LOOPBACK)
    settings.update(gpufabric_prove_tests="nccl", gpufabric_prove_ranks_per_node=RANKS)
    command = [sys.executable, "-m", "ansible", "playbook", "prove.yml", "-i", "inventories/local"]
    subprocess.run([*command, "-e", json.dumps(settings)], cwd=ROOT, input="", capture_output=True, check=True)
    assert [proof["ok"] for proof in json.loads((folder / "report.json").read_text())["proofs"]] == [True]


def _torchrun(folder):
    shutil.copytree(ROOT / "roles/gpufabric/files", folder, dirs_exist_ok=True)
    (folder / "main.py").write_text(UNDER_TORCHRUN)
    torchrun = [sys.executable, "-m", "torch.distributed.run", f"--nproc-per-node={RANKS}", "--master-addr=127.0.0.1"]
    subprocess.run([*torchrun, folder / "main.py"], env={**os.environ, **LOOPBACK}, capture_output=True, check=True)
