"""All-reduce and all-to-all through torch.distributed, with every value checked."""

from __future__ import annotations

import torch
import torch.distributed as dist
from prove_rank import Rank, Wrong, require_equal
from prove_transport import nccl_clues, nccl_transports

GPU_BYTES = 256 << 20
HOST_BYTES = 4 << 20


def nccl(rank: Rank) -> dict[str, float]:
    """torch has one name for NCCL and RCCL."""
    rank.take_gpu()
    rank.join("nccl")
    try:
        return _collectives(rank, GPU_BYTES)
    finally:
        rank.note(transport=nccl_transports(rank.log()), clues=nccl_clues(rank.log()))


def gloo(rank: Rank) -> dict[str, float]:
    rank.join("gloo")
    rank.note(transport=["TCP"] if rank.size > 1 else [])
    return _collectives(rank, HOST_BYTES)


def _collectives(rank: Rank, size: int) -> dict[str, float]:
    """Bus bandwidth as nccl-tests defines it. One rank has none."""
    count = size // 4 // rank.size * rank.size
    crossing = 4 * count * (rank.size - 1) / rank.size / 1e9
    figures = {
        "all_reduce_busbw_gb_per_s": 2 * crossing / _all_reduce(rank, count),
        "all_to_all_busbw_gb_per_s": crossing / _all_to_all(rank, count),
    }
    return figures if rank.size > 1 else {}


def _all_reduce(rank: Rank, count: int) -> float:
    # So small that float32 holds the sum over 100,000 ranks exactly.
    pattern = (torch.arange(count, dtype=torch.int32, device=rank.device) % 61 + 1).float()
    weights = [other % 3 + 1 for other in range(rank.size)]
    values, expected = torch.empty_like(pattern), pattern * sum(weights)
    return rank.measure(
        "all-reduce",
        lambda: torch.mul(pattern, weights[rank.rank], out=values),
        lambda: dist.all_reduce(values),
        lambda: require_equal("the all-reduce", values, expected),
    )


def _all_to_all(rank: Rank, count: int) -> float:
    places = torch.arange(count // rank.size, dtype=torch.int32, device=rank.device)
    others = torch.arange(rank.size, dtype=torch.int32, device=rank.device)[:, None]
    # A value tells its sender, its receiver and its place.
    sent, expected = places + rank.rank * 8191 + others * 127, places + others * 8191 + rank.rank * 127
    received = torch.empty_like(sent)

    def check() -> None:
        if not torch.equal(received, expected):
            senders = (received != expected).any(dim=1).nonzero().flatten().tolist()
            raise Wrong(f"the all-to-all brought wrong values from rank {', '.join(map(str, senders[:8]))}")

    return rank.measure("all-to-all", lambda: received.fill_(-1), lambda: dist.all_to_all_single(received, sent), check)
