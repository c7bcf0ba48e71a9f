"""Starts one node's ranks as the job's user, ends them at the deadline, and prints what they found.

The request comes on standard input and the answer goes to standard output. So it runs alike over SSH, in a container
and under srun. The controller's prove/ranks/records.py describes both.
"""

from __future__ import annotations

import contextlib
import ctypes
import json
import os
import re
import signal
import subprocess
import sys
import tempfile
import time
from pathlib import Path
from typing import Any

MARK = "gpufabric-proof"
LONGEST_LINE = 800  # srun passes a longer one on in pieces, with other nodes' between them
LONGEST_ERROR = 500
GRACE_SECONDS = 3
TOLD_LINES = 8
_PR_SET_PDEATHSIG = 1
_COMPLAINT = re.compile(r"NCCL WARN .*|DeepEP timeout.*|Assertion failed.*")


class Process:
    """One rank. It keeps its notes in a file, so they outlive a crash."""

    def __init__(self, folder: Path, local_rank: int, python: str, env: dict[str, str]) -> None:
        self._notes, self._output, self._nccl = (folder / f"{local_rank}.{part}" for part in ("json", "log", "nccl"))
        self._alive_at = time.time()
        # The libraries say only in their logs which transport they use.
        logging = {"NCCL_DEBUG": "INFO", "NCCL_DEBUG_SUBSYS": "INIT,NET,GRAPH,ENV,P2P,SHM", "NVSHMEM_DEBUG": "INFO"}
        with self._output.open("wb") as output:
            self.child = subprocess.Popen(
                [python, "-B", str(folder / "prove_rank.py"), str(local_rank)],
                stdin=subprocess.DEVNULL,
                stdout=output,
                stderr=output,
                cwd=folder,
                env={**env, **logging, "NCCL_DEBUG_FILE": str(self._nccl)},
                preexec_fn=_die_with_parent,  # noqa: PLW1509 (there are no threads here)
            )

    def notes(self) -> dict[str, Any]:
        return json.loads(_read(self._notes) or "{}")

    def has_failed(self) -> bool:
        if self.child.poll() is None:
            self._alive_at = time.time()
            return "error" in self.notes()
        return "metrics" not in self.notes()

    def result(self, status: int | None, why_ended: str) -> dict[str, Any]:
        """status is None if the rank had to be ended."""
        notes, output = self.notes(), _read(self._output)
        if "metrics" in notes:
            return notes
        if "error" not in notes and status is not None:
            how = f"died of signal {-status}" if status < 0 else f"exited with status {status}"
            notes["error"] = ": ".join([f"it {how}", *output.strip().splitlines()[-1:]])
            notes["failed_at"] = self._alive_at
        error = notes.get("error") or f"{why_ended}, while it {notes.get('doing', 'started')}"
        complaints = list(dict.fromkeys(line.strip() for line in _COMPLAINT.findall(_read(self._nccl) + output)))
        # For the controller, which knows what such lines mean.
        told = [*complaints[:TOLD_LINES], *output.splitlines()[-TOLD_LINES:], error]
        return {
            **notes,
            "error": (f"{error[:300]} ({complaints[0]})" if complaints else error)[:LONGEST_ERROR],
            "output": "\n".join(line[:LONGEST_ERROR] for line in told),
        }


def _read(path: Path) -> str:
    try:
        return path.read_text(encoding="utf-8", errors="replace")
    except FileNotFoundError:
        return ""


def _die_with_parent() -> None:
    ctypes.CDLL(None).prctl(_PR_SET_PDEATHSIG, ctypes.c_ulong(signal.SIGKILL))


def _wait(ranks: list[Process], seconds: float) -> str:
    """Returns why those that still run are ended. NCCL's ranks do not exit when a peer dies."""
    deadline, why = time.monotonic() + seconds, f"it was ended at the deadline of {seconds:g} s"
    while time.monotonic() < deadline and any(rank.child.poll() is None for rank in ranks):
        failed = [rank for rank in ranks if rank.has_failed()]
        settled = failed or all("metrics" in rank.notes() for rank in ranks)
        if settled and time.monotonic() + GRACE_SECONDS < deadline:
            deadline, why = time.monotonic() + GRACE_SECONDS, "it was ended because another rank failed"
        time.sleep(0.05)
    return why


def _run(request: dict[str, Any], seat: dict[str, Any], folder: Path) -> list[dict[str, Any]]:
    for name, source in request["files"].items():
        (folder / name).write_text(source, encoding="utf-8")
    (folder / "request.json").write_text(json.dumps({**request["group"], "seat": seat}), encoding="utf-8")
    path = os.pathsep.join([os.path.dirname(seat["python"]), os.environ.get("PATH", os.defpath)])
    env = {"OMP_NUM_THREADS": "1", **os.environ, "PATH": path, **seat["env"]}  # one thread, as under torchrun
    ranks: list[Process] = []
    try:
        ranks.extend(Process(folder, local_rank, seat["python"], env) for local_rank in range(seat["ranks"]))
        why = _wait(ranks, request["deadline"])
        statuses = [rank.child.poll() for rank in ranks]
    finally:
        for rank in ranks:
            rank.child.kill()
        for rank in ranks:
            with contextlib.suppress(subprocess.TimeoutExpired):  # one that is stuck in a driver does not die
                rank.child.wait(GRACE_SECONDS)
    return [rank.result(status, why) for rank, status in zip(ranks, statuses)]


def main(request: dict[str, Any]) -> None:
    signal.signal(signal.SIGTERM, lambda *received: sys.exit(128 + signal.SIGTERM))
    seats = request["seats"]
    seat = seats[0] if len(seats) == 1 else next(s for s in seats if s["slurm_name"] == os.environ["SLURMD_NODENAME"])
    with tempfile.TemporaryDirectory(prefix="gpufabric-prove-") as folder:
        answer = json.dumps({"ranks": _run(request, seat, Path(folder))})
    for start in range(0, len(answer), LONGEST_LINE):
        print(f"\n{MARK} {seat['node']} {answer[start : start + LONGEST_LINE]}", flush=True)
