"""The agent with programs that need no torch, and the reading of NCCL's log."""

import json
import os
import runpy
import subprocess
import sys
from pathlib import Path

import pytest

FILES = Path(__file__).parents[4] / "roles/gpufabric/files"
TRANSPORT = runpy.run_path(str(FILES / "prove_transport.py"))
PROGRAM = """
import os, time
from prove_rank import Wrong

def passes(rank):
    rank.note(clues=["x" * 2000])
    return {"rank": rank.rank, "word": float(os.environ["WORD"])}

def stalls(rank):
    open(os.environ["PIDS"], "a").write(f"{os.getpid()} ")
    rank.note(doing="slept")
    time.sleep(60)

def one_is_wrong(rank):
    if rank.local_rank:
        raise Wrong("3, not 4")
    time.sleep(60)

def complains(rank):
    print("gpu01:1:1 [0] NCCL WARN first", *range(99), "NCCL WARN second", *range(99), "the end", sep="\\n", flush=True)
    raise Wrong("no")

def one_crashes(rank):
    return {} if rank.local_rank else os.abort()
"""


def ranks_of(function, tmp_path, deadline=30):
    seat = {
        "node": 1,
        "ranks": 2,
        "gpus": 0,
        "python": sys.executable,
        "env": {"WORD": "7", "PIDS": f"{tmp_path}/pids"},
    }
    request = {
        "files": {"prove_rank.py": (FILES / "prove_rank.py").read_text(), "program.py": PROGRAM},
        "group": {"module": "program", "function": function, "nodes": 2},
        "seats": [seat],
        "deadline": deadline,
    }
    boot = "import json, prove_agent as agent, sys; agent.GRACE_SECONDS = 0.5; agent.main(json.load(sys.stdin))"
    env = {**os.environ, "TMPDIR": str(tmp_path)}
    printed = subprocess.check_output(
        [sys.executable, "-Bc", boot], input=json.dumps(request), cwd=FILES, env=env, text=True
    )
    assert max(map(len, printed.splitlines())) < 1000
    assert list(tmp_path.glob("gpufabric-*")) == []
    return json.loads("".join(line.removeprefix("gpufabric-proof 1 ") for line in printed.splitlines()))["ranks"]


def test_each_rank_has_its_number_and_the_nodes_variables(tmp_path):
    assert [(rank["metrics"]["rank"], rank["metrics"]["word"]) for rank in ranks_of("passes", tmp_path)] == [
        (2, 7),
        (3, 7),
    ]


def test_ranks_that_stall_are_ended_at_the_deadline(tmp_path):
    errors = {rank["error"] for rank in ranks_of("stalls", tmp_path, deadline=2)}
    assert errors == {"it was ended at the deadline of 2 s, while it slept"}
    assert [Path("/proc", pid).exists() for pid in (tmp_path / "pids").read_text().split()] == [False, False]


def test_a_failure_ends_the_other_ranks(tmp_path):
    waiting, wrong = ranks_of("one_is_wrong", tmp_path)
    assert (wrong["error"], "failed_at" in wrong, "failed_at" in waiting) == ("3, not 4", True, False)
    assert "another rank failed" in waiting["error"]


def test_a_failed_rank_hands_on_its_complaints_and_its_last_lines(tmp_path):
    told = ranks_of("complains", tmp_path)[0]["output"].splitlines()
    assert (told[:2], told[-2:], len(told)) == (["NCCL WARN first", "NCCL WARN second"], ["the end", "no"], 11)


def test_a_crash_is_an_error(tmp_path):
    assert ranks_of("one_crashes", tmp_path)[0]["error"] == "it died of signal 6"


@pytest.mark.parametrize(
    ("line", "transport"),
    [
        ("Channel 00/0 : 0[0] -> 1[0] [send] via NET/Socket/0", "NET/Socket"),
        ("Channel 01/0 : 8[0] -> 0[0] [receive] via NET/IB/0/GDRDMA", "NET/IB/GDRDMA"),
        ("Channel 01/1 : 0[0] -> 9[1] [send] via NET/IB/1(1)/GDRDMA/Shared", "NET/IB/GDRDMA"),
        ("Channel 01/1 : 0[0] -> 9[1] [send] via NET/IBext_v8/1/Shared", "NET/IBext_v8"),
        ("Channel 00/0 : 0[0] -> 8[0] [send] via NET/AWS Libfabric/1/GDRDMA", "NET/AWS Libfabric/GDRDMA"),
        ("Channel 00/0 : 0[0] -> 1[1] via P2P/CUMEM", "P2P"),
        ("Channel 00 : 0[0] -> 1[1] via SHM/direct/direct", "SHM"),
        ("GPU Direct RDMA Enabled for HCA 0 'mlx5_0'", None),
    ],
)
def test_the_transport_comes_from_the_connections(line, transport):
    assert TRANSPORT["nccl_transports"](f"gpu01:7:9 [0] NCCL INFO {line}\n") == ([transport] if transport else [])


def test_the_clues_to_a_fallback_are_kept():
    log = "NCCL INFO NCCL_IB_DISABLE set by environment to 1.\nNCCL INFO NET/IB : No device found.\n" * 2
    assert TRANSPORT["nccl_clues"](log) == ["NCCL_IB_DISABLE set by environment to 1", "NET/IB : No device found"]


def test_ucx_is_read_by_its_large_reads_and_not_by_writes_that_it_only_prepared():
    """The layout is that of NIXL 1.5.2's log. The rows for RDMA are made up."""
    log = """
[1.0] [a:1:0]   | remote memory write by ucp_put* from host memory to host |
[1.0] [a:1:0]   | 0..inf | zero-copy   | tcp/lo                            |
[1.0] [a:1:0]   | remote memory read by ucp_get*(multi) into cuda/GPU0 from cuda/dev[0] |
[1.0] [a:1:0]   +---------+--------------------+------------------------------------+
[1.0] [a:1:0]   |  Range  |    Description     |               Config               |
[1.0] [a:1:0]   |   0..64 | software emulation | tcp/eth0                           |
[1.0] [a:1:0]   | 65..inf | zero-copy          | 50% on rc_mlx5/mlx5_0:1/path0 and 50% on rc_mlx5/mlx5_1:1/path0 |
"""
    assert TRANSPORT["ucx_transports"](log) == ["rc_mlx5"]


@pytest.mark.parametrize(
    ("lines", "ways"),
    [
        (["TcpTransport: listen on port 16621", "Using TCP transport (no HCA detected)"], ["TCP"]),
        (["Using TCP transport for RPC communication", "Using RDMA transport (RoCE/iWARP)"], ["RDMA"]),
        (["MC_FORCE_TCP is set, using TCP transport only"], ["TCP"]),
        (["TcpTransport: listen on port 16621"], ["TCP"]),
        (["Auto-discovering topology..."], []),
    ],
)
def test_mooncakes_transport_is_the_one_that_it_chose(lines, ways):
    assert TRANSPORT["mooncake_transports"]("".join(f"I1230 a.cpp:1] {line}\n" for line in lines)) == ways
