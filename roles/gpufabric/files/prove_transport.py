"""Which transports a library has used, and why, from its log."""

from __future__ import annotations

import re

MOST_CLUES = 6
_WAY = re.compile(r" via (P2P|SHM|(?:COLL)?NET/[^/]+)/")  # a plugin's name may have a space
_CLUE = re.compile(
    r"Failed to open libibverbs\S*|NET/IB : No device found|Using network .*"
    r"|NCCL_(?:IB_DISABLE|IB_HCA|NET|NET_PLUGIN|NET_GDR_LEVEL|DMABUF_ENABLE) set (?:by environment )?to \S*"
)
_UCX_TABLE = re.compile(r"\| remote memory read by ucp_get.*?\.\.inf *\|.*?\|(.*?)\|", re.DOTALL)
_ENGINE_WAY = re.compile(
    r"\] (?:Using|MC_FORCE_\w+ is set, using) ([\w -]+?) transport(?! for RPC)|installTransport, type=(\w+)"
)


def nccl_transports(log: str) -> list[str]:
    """Such as P2P, NET/Socket or NET/IB/GDRDMA. The lines of single connections show use, and not only ability."""
    connections = (line for line in log.splitlines() if " via " in line)
    return sorted({_transport(match[1], line) for line in connections if (match := _WAY.search(line))})


def _transport(way: str, line: str) -> str:
    return f"{way}/GDRDMA" if "/GDRDMA" in line else way


def nccl_clues(log: str) -> list[str]:
    return list(dict.fromkeys(clue.strip().rstrip(".")[:200] for clue in _CLUE.findall(log)))[:MOST_CLUES]


def ucx_transports(log: str) -> list[str]:
    """Such as tcp or rc_mlx5, from the rows for large reads in the tables of UCX_PROTO_INFO.

    It also prints tables for writes that nobody has made.
    """
    rows = _UCX_TABLE.findall(log)
    return sorted({name for row in rows for name in re.findall(r"(\w+)/[\w:.-]+", row)})


def mooncake_transports(log: str) -> list[str]:
    """Such as TCP or RDMA. The engine chooses as it starts, whichever protocol it was asked for."""
    ways = sorted({told or kind.upper() for told, kind in _ENGINE_WAY.findall(log)})
    return ways or ["TCP"] * ("TcpTransport: listen" in log)  # all that older releases say of it
