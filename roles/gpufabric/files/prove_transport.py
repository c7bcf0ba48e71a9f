"""Which transports NCCL has used, and why, from its log."""

from __future__ import annotations

import re

MOST_CLUES = 6
_WAY = re.compile(r" via (P2P|SHM|(?:COLL)?NET/[^/]+)/")  # a plugin's name may have a space
_CLUE = re.compile(
    r"Failed to open libibverbs\S*|NET/IB : No device found|Using network .*"
    r"|NCCL_(?:IB_DISABLE|IB_HCA|NET|NET_PLUGIN|NET_GDR_LEVEL|DMABUF_ENABLE) set (?:by environment )?to \S*"
)


def nccl_transports(log: str) -> list[str]:
    """Such as P2P, NET/Socket or NET/IB/GDRDMA. The lines of single connections show use, and not only ability."""
    connections = (line for line in log.splitlines() if " via " in line)
    return sorted({_transport(match[1], line) for line in connections if (match := _WAY.search(line))})


def _transport(way: str, line: str) -> str:
    return f"{way}/GDRDMA" if "/GDRDMA" in line else way


def nccl_clues(log: str) -> list[str]:
    return list(dict.fromkeys(clue.strip().rstrip(".")[:200] for clue in _CLUE.findall(log)))[:MOST_CLUES]
