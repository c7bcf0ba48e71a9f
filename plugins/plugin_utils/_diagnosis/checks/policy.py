"""The user's own expectations."""

from __future__ import annotations

from collections.abc import Iterator

from ....module_utils._facts.rdma import port_folder
from ..._config.expressions import expectations, why_untrue
from .base import Subject, check

_REMEDY = "Mend the node, or correct {}."


@check("expected_gpus", "error", "it lacks the expected number of GPUs", _REMEDY.format("gpufabric_expect_gpus"))
def gpu_count(node: Subject) -> Iterator[str]:
    wanted, found = node.settings["gpufabric_expect_gpus"], len(node.facts["gpus"])
    if wanted is not None and found != wanted:
        yield f"{found}, and not {wanted}"


@check(
    "expected_ports",
    "error",
    "it has fewer active RDMA ports than expected",
    _REMEDY.format("gpufabric_expect_active_ports"),
    hides=["drift_hardware"],
)
def active_ports(node: Subject) -> Iterator[str]:
    wanted, rate = node.settings["gpufabric_expect_active_ports"], node.settings["gpufabric_expect_rate_gbps"] or 0
    good = [port for port in node.active_ports if (port["rate_gbps"] or 0) >= rate]
    if wanted is not None and len(good) < wanted:
        yield f"{len(good)} of {wanted}" + (f" at {rate:g} Gb/s" if rate else "")
        for port in (port for port in node.data_ports if port not in good):
            fault = f"rate: {port['rate_gbps']} Gb/s" if port["active"] else "state: not ACTIVE"
            yield f"{port_folder(port)}/{fault}"


@check(
    "expected_rate",
    "error",
    "an RDMA port is slower than expected",
    "Check its cable and the switch's port. To leave slower ports aside, set gpufabric_expect_active_ports too.",
    hides=["drift_hardware"],
)
def port_rate(node: Subject) -> Iterator[str]:
    rate = node.settings["gpufabric_expect_rate_gbps"]
    if rate and node.settings["gpufabric_expect_active_ports"] is None:
        if not node.active_ports:
            yield "no port is active"
        for port in (port for port in node.active_ports if (port["rate_gbps"] or 0) < rate):
            yield f"{port_folder(port)}/rate: {port['rate_gbps']} Gb/s, below {rate:g}"


@check("expectation_failed", "error", "an expectation does not hold", _REMEDY.format("gpufabric_expect"))
def own_expectations(node: Subject) -> Iterator[str]:
    for label, expression in expectations(node.settings["gpufabric_expect"]).items():
        if reason := why_untrue(expression, node.facts):
            yield f"{label}: {reason}"
