"""MSCCL++: each rank writes its slice of a buffer to every other."""

from __future__ import annotations

import torch  # isort: skip (first, so that its CUDA libraries are the ones loaded)
import mscclpp
import torch.distributed as dist
from prove_rank import Rank, require_equal

SLICE = 1 << 20  # values


def write(rank: Rank) -> dict[str, float]:
    rank.take_gpu()
    rank.join("gloo")  # its bootstrap broadcasts a tensor in host memory
    rank.note(doing="connected")
    group = mscclpp.CommGroup(torch_group=dist.group.WORLD)
    node = rank.rank // rank.local_size
    ways = {
        peer: mscclpp.Transport.CudaIpc if peer // rank.local_size == node else group.my_ib_device(rank.local_rank)
        for peer in range(rank.size)
        if peer != rank.rank
    }
    connections = group.make_connection(list(ways), ways)
    rank.note(doing="wrote to its peers", transport=[*["CUDA IPC"] * (rank.local_size > 1), *["IB"] * (rank.nodes > 1)])

    expected = torch.arange(1, SLICE * rank.size + 1, dtype=torch.int32, device=rank.device).view(rank.size, SLICE)
    values = torch.zeros_like(expected)
    values[rank.rank] = expected[rank.rank]
    rank.synchronize()
    memories = group.register_tensor_with_connections(values, connections)
    group.barrier()
    size = SLICE * values.element_size()
    for peer, connection in connections.items():
        connection.write(memories[peer], size * rank.rank, memories[rank.rank], size * rank.rank, size)
        connection.flush()
    group.barrier()
    rank.synchronize()
    require_equal("the write", values, expected)
    return {}
