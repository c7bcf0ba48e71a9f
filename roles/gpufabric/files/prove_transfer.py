"""The libraries that move a KV cache: each rank reads and writes the buffers of its like on the other node.

On a node alone a rank is its own partner, since GPUs on different rails need not reach each other's adapters.
"""

from __future__ import annotations

import json
import os
import socket
import time
from statistics import median
from typing import Any, Callable, Protocol

import torch
from prove_rank import ENOUGH_SECONDS, MOST_REPEATS, Rank, Wrong, require_equal
from prove_transport import mooncake_transports, ucx_transports

GPU_BYTES = 256 << 20
HOST_BYTES = 16 << 20
LANDING_SECONDS = 2  # a write may be reported done while its last bytes are on their way


class Endpoint(Protocol):
    card: Any  # what a partner needs to reach it, as JSON
    steering: tuple[str, ...]  # variables that can keep it off RDMA

    def connect(self, card: Any) -> None: ...

    def move(self, operation: str, local: Any, address: int, device: int) -> None:
        """READ or WRITE all of the tensor, and wait for that."""

    def transport(self, log: str) -> str: ...


class Nixl:
    steering: tuple[str, ...] = ("UCX_TLS", "UCX_NET_DEVICES")

    def __init__(self, rank: Rank, buffers: list[Any]) -> None:
        os.environ["UCX_PROTO_INFO"] = "y"
        os.environ.pop("UCX_LOG_FILE", None)
        from nixl._api import nixl_agent, nixl_agent_config

        self._patience, self._partner = rank.patience.total_seconds(), f"rank{rank.rank}"
        self._agent = nixl_agent(self._partner, nixl_agent_config(backends=["UCX"]))
        for buffer in buffers:
            self._agent.register_memory(buffer)
        self.card = self._agent.get_agent_metadata().hex()

    def connect(self, card: Any) -> None:
        if card != self.card:
            self._partner = self._agent.add_remote_agent(bytes.fromhex(card))

    def move(self, operation: str, local: Any, address: int, device: int) -> None:
        agent, deadline = self._agent, time.monotonic() + self._patience
        remote = agent.get_xfer_descs([(address, local.nbytes, device)], "VRAM" if local.is_cuda else "DRAM")
        handle = agent.initialize_xfer(operation, agent.get_xfer_descs(local), remote, self._partner)
        state = agent.transfer(handle)
        while state == "PROC" and time.monotonic() < deadline:
            state = agent.check_xfer_state(handle)
        if state != "DONE":
            how = f"had not ended after {self._patience:g} s" if state == "PROC" else "failed"
            raise Wrong(f"NIXL's {operation.lower()} {how}")
        agent.release_xfer_handle(handle)

    def transport(self, log: str) -> str:
        return f"UCX {'+'.join(ucx_transports(log)) or '(transport not logged)'}"


class Mooncake:
    steering: tuple[str, ...] = ("MC_FORCE_TCP", "MC_TE_FILTERS", "MOONCAKE_PROTOCOL")

    def __init__(self, rank: Rank, buffers: list[Any]) -> None:
        os.environ["MC_LOG_LEVEL"] = "INFO"
        os.environ.pop("MC_LOG_DIR", None)
        from mooncake.engine import TransferEngine

        self._engine, self._partner, address = TransferEngine(), "", _own_address(rank)
        protocol = os.environ.get("MOONCAKE_PROTOCOL", "rdma")  # as in SGLang
        _require_zero("start", self._engine.initialize(address, "P2PHANDSHAKE", protocol, ""))
        for buffer in buffers:
            _require_zero("registration of memory", self._engine.register_memory(buffer.data_ptr(), buffer.nbytes))
        self.card = f"{address}:{self._engine.get_rpc_port()}"

    def connect(self, card: Any) -> None:
        self._partner = card

    def move(self, operation: str, local: Any, address: int, device: int) -> None:
        call = self._engine.transfer_sync_read if operation == "READ" else self._engine.transfer_sync_write
        status = call(self._partner, local.data_ptr(), address, local.nbytes)
        _require_zero(f"{operation.lower()} at {self._partner}", status)

    def transport(self, log: str) -> str:
        return "+".join(mooncake_transports(log)) or "(transport not logged)"


def nixl(rank: Rank) -> dict[str, float]:
    return _exchange(rank, Nixl)


def mooncake(rank: Rank) -> dict[str, float]:
    return _exchange(rank, Mooncake)


def _require_zero(what: str, status: int) -> None:
    if status:
        raise Wrong(f"Mooncake's {what} failed with status {status}")


def _own_address(rank: Rank) -> str:
    """The one from which the node reaches the first node. No packet is sent."""
    if not rank.master:
        return "127.0.0.1"
    host, _colon, port = rank.master.rpartition(":")
    with socket.socket(socket.AF_INET, socket.SOCK_DGRAM) as probe:
        probe.connect((host, int(port)))
        return str(probe.getsockname()[0])


def _pattern(rank: Rank, owner: int) -> Any:
    """A value tells its owner and its place."""
    count = (HOST_BYTES if rank.device == "cpu" else GPU_BYTES) // 4
    return torch.arange(count, dtype=torch.int32, device=rank.device) + owner * 8191


def _exchange(rank: Rank, start: Callable[[Rank, list[Any]], Endpoint]) -> dict[str, float]:
    if torch.cuda.is_available():
        rank.take_gpu()
    store, partner = rank.meet(), (rank.rank + rank.local_size) % rank.size
    own, expected = _pattern(rank, rank.rank), _pattern(rank, partner)
    fetched, inbox = torch.full_like(own, -1), torch.full_like(own, -1)
    rank.synchronize()
    rank.note(doing="registered its buffers")
    endpoint = start(rank, [own, fetched, inbox])
    offer = {"card": endpoint.card, "own": own.data_ptr(), "inbox": inbox.data_ptr(), "device": own.get_device()}
    store.set(f"offer {rank.rank}", json.dumps(offer))
    rank.note(doing="connected to its partner")
    theirs = json.loads(store.get(f"offer {partner}"))
    if (theirs["device"] >= 0) != own.is_cuda:
        raise Wrong("torch can use the GPUs of only one of the two nodes")
    endpoint.connect(theirs["card"])
    device = max(theirs["device"], 0)

    rank.note(doing="read its partner's buffer")
    seconds: list[float] = []  # the first turn connects
    while len(seconds) <= MOST_REPEATS and sum(seconds[1:]) < ENOUGH_SECONDS:
        fetched.fill_(-1)
        rank.synchronize()
        started = time.perf_counter()
        endpoint.move("READ", fetched, theirs["own"], device)
        seconds.append(time.perf_counter() - started)
        _require_arrival("the read", fetched, expected)

    rank.note(doing="wrote to its partner's buffer")
    endpoint.move("WRITE", own, theirs["inbox"], device)
    _wait_for(store, "written", rank.rank, partner)
    _require_arrival("the partner's write", inbox, expected)
    _wait_for(store, "checked", rank.rank, partner)

    way = f"{endpoint.transport(rank.log())} from {'GPU' if own.is_cuda else 'host'} memory"
    clues = [f"the job sets {name}={os.environ[name]}" for name in endpoint.steering if name in os.environ]
    rank.note(doing="waited for the other ranks to end", transport=[way], clues=clues)
    store.set(f"done {rank.rank}", "")
    if rank.rank == 0:  # it serves the store
        store.wait([f"done {other}" for other in range(rank.size)])
    return {"read_gb_per_s": own.nbytes / median(seconds[1:]) / 1e9} if rank.nodes > 1 else {}


def _wait_for(store: Any, event: str, own: int, partner: int) -> None:
    store.set(f"{event} {own}", "")
    store.wait([f"{event} {partner}"])


def _require_arrival(what: str, found: Any, expected: Any) -> None:
    deadline = time.monotonic() + LANDING_SECONDS
    while not torch.equal(found, expected) and time.monotonic() < deadline:
        time.sleep(0.01)
    require_equal(what, found, expected)
