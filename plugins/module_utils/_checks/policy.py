"""The hardware that the user expects."""

from __future__ import annotations

from typing import Iterator

from .._facts.rdma import port_folder
from .checklist import Checklist
from .subject import Subject

CHECKS: Checklist[None] = Checklist()


@CHECKS.check(
    "expected_gpus",
    "error",
    "it lacks the expected number of GPUs",
    "Look for each GPU with lspci and in the kernel log. If the count is right, set gpufabric_expect_gpus to it.",
)
def gpu_count(node: Subject) -> Iterator[str]:
    wanted, found = node.criteria["expect_gpus"], len(node.facts["gpus"])
    if wanted is not None and found != wanted:
        yield f"{found}, and not {wanted}"


@CHECKS.check(
    "expected_ports",
    "error",
    "it has fewer active RDMA ports than expected",
    "Check the ports' cables and switch ports. If the count is right, set gpufabric_expect_active_ports to it.",
    hides=("drift_hardware",),
)
def active_ports(node: Subject) -> Iterator[str]:
    wanted, rate = node.criteria["expect_active_ports"], node.criteria["expect_rate_gbps"] or 0
    good = [port for port in node.active_ports if (port["rate_gbps"] or 0) >= rate]
    if wanted is not None and len(good) < wanted:
        yield f"{len(good)} of {wanted}" + (f" at {rate:g} Gb/s" if rate else "")
        for port in (port for port in node.data_ports if port not in good):
            down = f"state: not ACTIVE (state {port['state']}, phys_state {port['physical_state']})"
            fault = f"rate: {port['rate_gbps']} Gb/s" if port["active"] else down
            yield f"{port_folder(port)}/{fault}"


@CHECKS.check(
    "expected_rate",
    "error",
    "an RDMA port is slower than expected",
    "Check its cable and the switch's port. To leave slower ports aside, set gpufabric_expect_active_ports too.",
    hides=("drift_hardware",),
)
def port_rate(node: Subject) -> Iterator[str]:
    rate = node.criteria["expect_rate_gbps"]
    if rate and node.criteria["expect_active_ports"] is None:
        if not node.active_ports:
            yield "no port is active"
        for port in (port for port in node.active_ports if (port["rate_gbps"] or 0) < rate):
            yield f"{port_folder(port)}/rate: {port['rate_gbps']} Gb/s, below {rate:g}"
