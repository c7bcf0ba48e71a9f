"""DeepEP's dispatch and combine, with exact results."""

from __future__ import annotations

import inspect
from typing import Any

import torch  # isort: skip (DeepEP's extension needs it loaded)
import deep_ep
import torch.distributed as dist
from prove_rank import Rank, require_equal
from prove_transport import nccl_transports

HIDDEN, TOP_K, EXPERTS_PER_RANK = 7168, 4, 8
PREFILL_TOKENS, DECODE_TOKENS = 1024, 128
_DIGITS = 5  # of a token's number, in base 8


class Workload:
    """Whole numbers so small that bfloat16 holds every sum of them. Any rank can make any other's."""

    def __init__(self, rank: Rank, count: int) -> None:
        self._rank, self.count, self.experts = rank, count, rank.size * EXPERTS_PER_RANK
        self._everyones = [self._inputs_of(sender) for sender in range(rank.size)]
        self.tokens, self.choices = self._everyones[rank.rank]
        self.weights = torch.ones(count, TOP_K, device=rank.device)
        self.factor = _factor(rank.rank)

    def _inputs_of(self, sender: int) -> tuple[Any, Any]:
        device, random = self._rank.device, torch.Generator().manual_seed(sender)
        numbers = torch.arange(sender * self.count, (sender + 1) * self.count, device=device)[:, None]
        tokens = (numbers * 5 + torch.arange(HIDDEN, device=device) * (numbers % 7 + 1)) % 17 - 8
        tokens[:, :_DIGITS] = numbers // 8 ** torch.arange(_DIGITS, device=device) % 8
        choices = torch.rand(self.count, self.experts, generator=random).topk(TOP_K).indices
        return tokens.to(torch.bfloat16), choices.to(device, getattr(deep_ep, "topk_idx_t", torch.int64))

    def check_dispatch(self, received: Any, experts: range) -> None:
        """received must be the tokens that chose any of these experts, in any order."""
        sent = [tokens[((chosen >= experts[0]) & (chosen <= experts[-1])).any(1)] for tokens, chosen in self._everyones]
        numbers = (received[:, :_DIGITS].long() * 8 ** torch.arange(_DIGITS, device=received.device)).sum(1)
        require_equal("the dispatch", received[numbers.argsort()], torch.cat(sent))

    def check_combine(self, combined: Any, per_expert: bool) -> None:
        """Each rank scales by its own factor, so a sum shows who took part in it."""
        owners = self.choices // EXPERTS_PER_RANK
        hits = ((owners == other).sum(1) for other in range(self._rank.size))
        factors: Any = sum((some if per_expert else some > 0) * _factor(other) for other, some in enumerate(hits))
        require_equal("the combine", combined, self.tokens * factors[:, None])

    @property
    def own_experts(self) -> range:
        return range(self._rank.rank * EXPERTS_PER_RANK, (self._rank.rank + 1) * EXPERTS_PER_RANK)


def _factor(rank: int) -> int:
    return rank % 4 + 1


def _join(rank: Rank) -> None:
    rank.take_gpu()
    rank.join("nccl")
    rank.note(doing="made DeepEP's buffer")


def _buffer(*arguments: int, **options: object) -> Any:
    if "explicitly_destroy" in inspect.signature(deep_ep.Buffer).parameters:
        options["explicitly_destroy"] = True  # its destructor would wait for ranks that have failed
    return deep_ep.Buffer(dist.group.WORLD, *arguments, **options)


def _measure(rank: Rank, exchange: Any, check: Any) -> float:
    """Microseconds for a dispatch and its combine."""
    results: list[Any] = []
    seconds = rank.measure(
        "dispatch and combine", results.clear, lambda: results.append(exchange()), lambda: check(*results[0])
    )
    return 1e6 * seconds


def normal(rank: Rank) -> dict[str, float]:
    _join(rank)
    configs = (deep_ep.Buffer.get_dispatch_config(rank.size), deep_ep.Buffer.get_combine_config(rank.size))
    nvlink = max(config.get_nvl_buffer_size_hint(2 * HIDDEN, rank.size) for config in configs)
    rdma = max(config.get_rdma_buffer_size_hint(2 * HIDDEN, rank.size) for config in configs) if rank.nodes > 1 else 0
    buffer, load = _buffer(nvlink, rdma), Workload(rank, PREFILL_TOKENS)
    rank.note(transport=["CUDA IPC", *_between_nodes(rank)])

    def exchange() -> tuple[Any, Any]:
        per_rank, per_node, per_expert, in_rank, _event = buffer.get_dispatch_layout(load.choices, load.experts)
        layout = {"num_tokens_per_rank": per_rank, "num_tokens_per_rdma_rank": per_node, "is_token_in_rank": in_rank}
        routing = {"topk_idx": load.choices, "topk_weights": load.weights, "num_tokens_per_expert": per_expert}
        received, *_routing, handle, _event = buffer.dispatch(load.tokens, **layout, **routing)
        return received, buffer.combine(received * load.factor, handle)[0]

    return {"dispatch_combine_us": _measure(rank, exchange, _checker(load))}


def low_latency(rank: Rank) -> dict[str, float]:
    _join(rank)
    load = Workload(rank, DECODE_TOKENS)
    size = deep_ep.Buffer.get_low_latency_rdma_size_hint(load.count, HIDDEN, rank.size, load.experts)
    buffer = _buffer(0, size, low_latency_mode=True, num_qps_per_rank=EXPERTS_PER_RANK)
    rank.note(transport=[*["NVSHMEM P2P"] * (rank.local_size > 1), *_between_nodes(rank)])

    def exchange() -> tuple[Any, Any, Any]:
        received, counts, handle, *_waits = buffer.low_latency_dispatch(
            load.tokens, load.choices, load.count, load.experts, use_fp8=False
        )
        combined = buffer.low_latency_combine(received * load.factor, load.choices, load.weights, handle)[0]
        return received, counts, combined

    def check(received: Any, counts: Any, combined: Any) -> None:
        for expert, tokens, count in zip(load.own_experts, received, counts.tolist()):
            load.check_dispatch(tokens[:count], range(expert, expert + 1))
        load.check_combine(combined, per_expert=True)

    return {"dispatch_combine_us": _measure(rank, exchange, check)}


def elastic(rank: Rank) -> dict[str, float]:
    """From V2, one buffer serves both modes. They differ in the number of tokens."""
    _join(rank)
    kind = getattr(deep_ep, "EPBuffer", None) or deep_ep.ElasticBuffer
    sizes = {"num_max_tokens_per_rank": PREFILL_TOKENS, "hidden": HIDDEN, "num_topk": TOP_K}
    buffer = kind(dist.group.WORLD, **sizes, explicitly_destroy=True)

    def measure(load: Workload) -> float:
        def exchange() -> tuple[Any, Any]:
            routing = {"topk_idx": load.choices, "topk_weights": load.weights, "num_experts": load.experts}
            received, *_routing, handle, _event = buffer.dispatch(load.tokens, **routing)
            return received, buffer.combine(received * load.factor, handle)[0]

        return _measure(rank, exchange, _checker(load))

    figures = {
        "dispatch_combine_us": measure(Workload(rank, PREFILL_TOKENS)),
        "low_latency_dispatch_combine_us": measure(Workload(rank, DECODE_TOKENS)),
    }
    rank.note(transport=nccl_transports(rank.log()))
    return figures


def _checker(load: Workload) -> Any:
    def check(received: Any, combined: Any) -> None:
        load.check_dispatch(received, load.own_experts)
        load.check_combine(combined, per_expert=False)

    return check


def _between_nodes(rank: Rank) -> list[str]:
    """Within a node NVSHMEM may start IBGDA and never use it, so only a test between nodes claims it."""
    log = rank.log()
    if rank.nodes == 1:
        return []
    if "Successfully initialized the transport: IBGDA" not in log:
        return ["NVSHMEM without IBGDA"]
    return ["IBGDA with the CPU's help" if "NIC handler will be CPU" in log else "IBGDA"]
