"""One rank of a test. A test is a function that takes a Rank, and returns its figures or raises."""

from __future__ import annotations

import contextlib
import ctypes
import importlib
import json
import os
import resource
import sys
import time
from datetime import timedelta
from pathlib import Path
from statistics import median
from typing import Any, Callable

FOLDER = Path(__file__).parent
MOST_REPEATS = 5
ENOUGH_SECONDS = 2


class Wrong(Exception):
    """The text says what was found and what was expected."""


class Rank:
    def __init__(self, request: dict[str, Any], local_rank: int) -> None:
        self._request, self._seat = request, request["seat"]
        self._notes: dict[str, object] = {}
        self.local_rank, self.local_size = local_rank, self._seat["ranks"]
        self.nodes: int = request["nodes"]
        self.rank: int = self._seat["node"] * self.local_size + local_rank
        self.size: int = self.nodes * self.local_size
        self.device, self.uuid, self.joined = "cpu", "", False

    @property
    def master(self) -> str | None:
        """ADDRESS:PORT of the first node, if there are several."""
        return self._request["master"]

    @property
    def patience(self) -> timedelta:
        return timedelta(seconds=self._request["patience"])

    def note(self, **found: object) -> None:
        self._notes.update(found)
        staged = FOLDER / f"{self.local_rank}.new"
        staged.write_text(json.dumps(self._notes), encoding="utf-8")
        staged.replace(FOLDER / f"{self.local_rank}.json")

    def log(self) -> str:
        """What the libraries have printed so far."""
        ctypes.CDLL(None).fflush(None)
        logs = (FOLDER / f"{self.local_rank}.{part}" for part in ("log", "nccl"))
        return "".join(log.read_text(encoding="utf-8", errors="replace") for log in logs if log.exists())

    def take_gpu(self) -> None:
        import torch

        self.note(doing="opened its GPU")
        torch.cuda.init()
        visible, wanted = torch.cuda.device_count(), min(self.local_size, self._seat["gpus"])
        if visible < wanted:
            raise Wrong(f"torch sees {visible} of the node's {self._seat['gpus']} GPUs, and the test needs {wanted}")
        self.device = f"cuda:{self.local_rank % visible}"
        self.uuid = f"GPU-{getattr(torch.cuda.get_device_properties(self.device), 'uuid', '')}"
        self.note(gpu=self.uuid)
        torch.cuda.set_device(self.device)
        if self.local_size > visible:  # NCCL refuses two ranks on a GPU, unless it takes them for different nodes
            os.environ["NCCL_HOSTID"] = f"gpufabric-rank-{self.rank}"

    def join(self, backend: str) -> None:
        import torch.distributed as dist

        dist.init_process_group(backend, self._meeting(), self.patience, world_size=self.size, rank=self.rank)
        self.joined = True

    def meet(self) -> Any:
        """torch's key-value store, for a test that must not depend on a collective library."""
        import torch.distributed as dist

        store, _rank, _size = next(dist.rendezvous(self._meeting(), self.rank, self.size, timeout=self.patience))
        store.set_timeout(self.patience)
        return store

    def _meeting(self) -> str:
        """Ranks of one node meet in a file, so a node on its own opens no port for that."""
        self.note(doing=f"waited for the other ranks at {self.master}" if self.master else "waited for the other ranks")
        # Under srun or a user's profile these may be set, and would change how the ranks meet.
        os.environ.pop("TORCHELASTIC_USE_AGENT_STORE", None)
        return f"tcp://{self.master}" if self.master else f"file://{FOLDER}/store"

    def synchronize(self) -> None:
        if self.device != "cpu":
            import torch

            torch.cuda.synchronize()

    def measure(
        self, name: str, prepare: Callable[[], object], work: Callable[[], object], check: Callable[[], object]
    ) -> float:
        """The median seconds of work, after a first turn that connects and compiles. Every turn is checked."""
        import torch
        import torch.distributed as dist

        self.note(doing=f"ran the {name}")
        seconds: list[float] = []
        while len(seconds) <= MOST_REPEATS:
            prepare()
            # The ranks start together, and agree on when a slow link has had enough.
            spent = torch.tensor([sum(seconds[1:])], dtype=torch.float32, device=self.device)
            dist.all_reduce(spent, dist.ReduceOp.MAX)
            if len(seconds) > 1 and spent.item() > ENOUGH_SECONDS:
                break
            self.synchronize()
            started = time.perf_counter()
            work()
            self.synchronize()
            seconds.append(time.perf_counter() - started)
            check()
        return median(seconds[1:])


def require_equal(what: str, found: Any, expected: Any) -> None:
    """Of two tensors."""
    if found.shape != expected.shape:
        raise Wrong(f"{what} gave the shape {list(found.shape)}, not {list(expected.shape)}")
    differs = (found != expected).flatten()
    if count := int(differs.count_nonzero()):
        first = int(differs.byte().argmax())
        got, wanted = (float(tensor.flatten()[first]) for tensor in (found, expected))
        raise Wrong(f"{what} gave {count} wrong of {len(differs)} values; value {first} is {got:g}, not {wanted:g}")


def main() -> None:
    resource.setrlimit(resource.RLIMIT_CORE, (0, 0))
    request = json.loads((FOLDER / "request.json").read_text(encoding="utf-8"))
    rank = Rank(request, int(sys.argv[1]))
    try:
        rank.note(doing="imported its libraries")
        test = getattr(importlib.import_module(request["module"]), request["function"])
        rank.note(metrics=test(rank))
    except Exception as error:
        text = " ".join(str(error).split())
        rank.note(error=text if isinstance(error, Wrong) else f"{type(error).__name__}: {text}", failed_at=time.time())
    else:
        with contextlib.suppress(Exception):  # the others may still need this rank; its own result stands
            if rank.joined:
                sys.modules["torch.distributed"].barrier()
    os._exit(0)  # the libraries' destructors can hang


if __name__ == "__main__":
    importlib.import_module("prove_rank").main()  # as the module that the tests import, so there is one Wrong
