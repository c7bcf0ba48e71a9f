"""What the tests with real ranks find."""

from __future__ import annotations

from ..entry import Entry, by_id

_AGAIN = "Then run prove.yml again, with at least two healthy nodes beside it."

ENTRIES = by_id(
    Entry(
        "proof_failed",
        "error",
        "a test with real ranks fails on the node",
        f"Keep jobs off the node, and repair what the ranks' error names. {_AGAIN}",
    ),
    Entry(
        "proof_slow",
        "warning",
        "the node is slower in a test than like nodes, or than its links allow",
        f"Check the named GPU's cooling and power, or the node's links and their error counters. {_AGAIN}",
    ),
    Entry(
        "proof_undecided",
        "warning",
        "a test fails among some nodes, and it cannot be told which is at fault; the run is not ok",
        "Check the firewalls, switches and routes between them. Then run prove.yml again, with more healthy nodes.",
    ),
    Entry(
        "proof_doubtful",
        "warning",
        "a test is slow among some nodes, or an untried one fails, and it cannot be told which is at fault",
        "Run prove.yml again with more healthy nodes. If all are alike, check the switches between them.",
    ),
    Entry(
        "proof_unsteady",
        "info",
        "a test failed once between two nodes, and passed when it was repeated",
        "If it happens again with other partners, check this node's links.",
    ),
    Entry(
        "proof_not_run",
        "warning",
        "a test with real ranks could not be run on the node",
        "Set what the evidence names, and run prove.yml again.",
    ),
    Entry(
        "proof_over_sockets",
        "warning",
        "a library sends between nodes over TCP sockets, although the node has live RDMA ports",
        "Remove the cause that the evidence names, and run prove.yml again.",
    ),
    Entry(
        "proof_in_host_memory",
        "warning",
        "a transfer was tested from host memory, because torch could not use the node's GPUs",
        "Run prove.yml with gpufabric_prove_tests=gpu, which tells why, and repair that.",
    ),
    Entry(
        "proof_staged_through_host",
        "warning",
        "NCCL copies through host memory between nodes, although GPUDirect RDMA is set up",
        "Remove the cause that the evidence names, and run prove.yml again.",
    ),
)
