"""The findings of the fabric test."""

from __future__ import annotations

from .base import declare

declare(
    "fabric_port_dead",
    "error",
    "RDMA traffic fails on a port, with partners that work",
    "Check the port's cable, switch port, address, MTU and firewall. If only GPU memory fails, check GPUDirect.",
)
declare(
    "fabric_port_slow",
    "warning",
    "a port is slow, with partners that are not",
    "Check the port's error counters, cable and PCIe link, and ACS on the way to its GPU.",
)
declare(
    "fabric_path_bad",
    "error",
    "RDMA fails or is slow between two ports that both work with others",
    "Check the switches and routes between them.",
)
declare(
    "fabric_undecided",
    "error",
    "RDMA fails or is slow, and it cannot be told which end is at fault",
    "Run again with two more nodes that are known to work. If all fail, check the switches, firewall and floor.",
)
declare(
    "fabric_no_perftest",
    "warning",
    "the fabric test left the node out, because perftest cannot be used",
    "Install perftest, as the role rdma does, or set gpufabric_fabric_perftest.",
)
declare(
    "fabric_not_run",
    "warning",
    "the fabric test could not be run on the node",
    "Correct what was found, and run again.",
)
