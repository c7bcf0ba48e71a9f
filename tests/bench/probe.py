"""On a real NVIDIA GPU: the probe of peer_access, against compiling and running a minimal program."""

import json
import os
import shutil
import subprocess
import sys
import tempfile
import time
from pathlib import Path
from statistics import median

from bench.figure import ratio

REPEATS = 5
PROBE = """
import json
from ansible_collections.gpufabric.stack.plugins.module_utils._facts.busy import read_busy
from ansible_collections.gpufabric.stack.plugins.module_utils._checks.peer_findings import judge_peers
from ansible_collections.gpufabric.stack.plugins.module_utils._probes.peers import probe_peers
busy = read_busy()
assert busy["state"] is False, busy["reasons"]
probe = probe_peers()
print(json.dumps([probe, judge_peers(probe)[0]]))
"""


def measure(wanted):
    nvcc = shutil.which("nvcc", path=f"{os.environ['PATH']}:{os.environ.get('CUDA_HOME', '/usr/local/cuda')}/bin")
    if not nvcc:
        sys.exit("nvcc was not found: put it on PATH, or set CUDA_HOME")
    # The first of each only warms the caches.
    pairs = [(_seconds(_probe), _seconds(_compile_and_run, nvcc)) for _repeat in range(REPEATS + 1)][1:]
    yield ratio("probe_vs_compile", *map(median, zip(*pairs, strict=True)), "s", target=0.7)


def _seconds(work, *arguments):
    started = time.monotonic()
    work(*arguments)
    return time.monotonic() - started


def _probe():
    probe, findings = json.loads(subprocess.check_output([sys.executable, "-B", "-c", PROBE]))
    statuses = {part["status"] for part in (probe["ipc"], *probe["gpus"])}
    assert statuses == {"ok"}, findings


def _compile_and_run(nvcc):
    with tempfile.TemporaryDirectory() as folder:
        subprocess.run([nvcc, Path(__file__).with_name("peer_access.cu"), "-o", f"{folder}/peers"], check=True)
        subprocess.run([f"{folder}/peers"], check=True)
