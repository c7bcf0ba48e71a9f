"""Whether a test's traffic took the way that the node offers, and if not, the likely cause."""

from __future__ import annotations

import re
from collections.abc import Iterator

from .....module_utils._base.finding import Finding
from .....module_utils._operations.catalogue import CATALOGUE
from .records import Member, Network, Reading

# The start of a line in NCCL's log, and what it means. The first that fits is the likeliest.
_SOCKET_CAUSES = {
    "NCCL_IB_DISABLE set": "the job's settings turn RDMA off",
    "NCCL_NET set": "the job's settings choose the network",
    "Failed to open libibverbs": "the verbs library is missing where the job runs; the component rdma installs it",
    "NCCL_IB_HCA set": "NCCL_IB_HCA may name no live port",
    "NET/IB : No device found": "the job sees no port; check its access to /dev/infiniband, and the verbs providers",
}
_STAGING_CAUSES = {
    "NCCL_NET_GDR_LEVEL set": "the job's settings limit GPUDirect",
    "NCCL_DMABUF_ENABLE set": "the job's settings turn DMA-BUF off",
}


def transport_findings(reading: Reading, network: Network) -> Iterator[Finding]:
    """reading is the node's own, from a group of several nodes."""
    used = [way for way in reading["transport"] if way.startswith("NET/")]
    clues, ports = reading["clues"].get("", []), ", ".join(network["live_ports"])
    if not used or not ports:
        return
    if any(way.startswith("NET/Socket") for way in used):
        cause = _cause(_SOCKET_CAUSES, clues) or "NCCL has no plugin or provider for these adapters"
        yield _over_sockets("NCCL", f"it used NET/Socket, and not {ports}\nlikely cause: {cause}")
    elif network["gpudirect"] and not any(way.endswith("/GDRDMA") for way in used):
        far = "no rail shares a PCIe switch with a GPU, or a virtual machine hides that; see NCCL_NET_GDR_LEVEL"
        unused = "the adapter's driver takes no GPU memory; load nvidia_peermem, or use rdma-core with DMA-BUF"
        cause = _cause(_STAGING_CAUSES, clues) or (unused if network["near"] else far)
        yield CATALOGUE["proof_staged_through_host"].finding(f"it used {used[0]} without GDRDMA\nlikely cause: {cause}")


def buffer_findings(reading: Reading, member: Member, across_nodes: bool) -> Iterator[Finding]:
    """Of a test that moves a buffer. Its transport reads as `UCX tcp from host memory` does."""
    name, ports = member["test"]["name"], ", ".join(member["network"]["live_ports"])
    if member["gpu_count"] and any(way.endswith("from host memory") for way in reading["transport"]):
        yield CATALOGUE["proof_in_host_memory"].finding(f"{name} moved nothing from or to a GPU")
    sockets = [way for way in reading["transport"] if re.search(r"\btcp\b", way, re.IGNORECASE)]
    if across_nodes and sockets and ports:
        cause = "; ".join(reading["clues"].get("", [])) or (
            "it can use no port; check the job's access to /dev/infiniband, the verbs providers and the memlock limit"
        )
        yield _over_sockets(name, f"it used {sockets[0]}, and not {ports}\nlikely cause: {cause}")


def _over_sockets(library: str, evidence: str) -> Finding:
    summary = f"{library} sends between nodes over TCP sockets, although the node has live RDMA ports"
    return CATALOGUE["proof_over_sockets"].finding(evidence, summary=summary)


def _cause(causes: dict[str, str], clues: list[str]) -> str | None:
    harmless = ("NCCL_IB_DISABLE set by environment to 0", "NCCL_DMABUF_ENABLE set by environment to 1")
    telling = [clue for clue in clues if clue not in harmless]
    return next(
        (f"{cause} ({clue})" for start, cause in causes.items() for clue in telling if clue.startswith(start)), None
    )
