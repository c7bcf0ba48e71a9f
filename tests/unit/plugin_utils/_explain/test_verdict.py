"""Which of several failures comes first, and what is no failure."""

import json

import pytest
from ansible_collections.gpufabric.stack.plugins.plugin_utils._explain import roster, tally
from ansible_collections.gpufabric.stack.plugins.plugin_utils._explain.logs import explain_logs, explain_texts
from ansible_collections.gpufabric.stack.plugins.plugin_utils._explain.rules import rules
from hypothesis import given
from hypothesis import strategies as st
from support.explained import errors

SAID = {name: rule.example for name, rule in rules().items() if rule.example}
RAISED = "[rank1]: ValueError: no labels"


def timeout(rank, at="1227 03:12:09"):
    return (
        f"[rank{rank}]:[E{at}.1 ProcessGroupNCCL.cpp:689] [Rank 0] Watchdog caught collective operation timeout: Work"
    )


def counts(rank, group, entered, completed):
    return f"[rank{rank}]: [PG ID 1 PG GUID {group}] last enqueued work: {entered}, last completed work: {completed}"


def killed(at):
    return f"E1227 {at}.0 662 api.py:986] failed (exitcode: -9) local_rank: 0 (pid: 739)"


def causes(*lines):
    return errors(explain_texts({"job.log": "\n".join(lines)}))


@pytest.mark.parametrize(
    "lines",
    [
        [SAID["iommu_notice"], SAID["ib_no_device"], "NCCL WARN NET/Plugin: Could not find: libnccl-net.so"],
        [SAID["ibgda_doorbell_unmapped"], SAID["ibgda_not_started"], SAID["no_peer_memory"]],
        [SAID["xid_harmless"], SAID["xid_application"], SAID["ib_port_error"]],
        ["nvidia-nvswitch0: SXid (PCI:0000:05:00.0): 12028, Non-fatal, Link 32 egress"],
        ["word error rate 0.1, timeout=600, MeanSquaredError: 0.2", "except ValueError:", "Errors: 0", "0 Killed"],
        ["[rank0]: Exception ignored in: <function __del__>", "[rank0]: AttributeError: no"],
        ["WARNING 12-27 03:12:09 [a.py:1] ImportError: no flash_attn", "ERROR: pip's resolver does not know"],
        ["[W1227 03:12:09.1 TCPStore.cpp:125] Failed to recv, got 0 bytes. Connection was likely closed."],
        ["NCCL INFO socketPollConnect: connect returned No route to host, retrying (1/34)"],
        ["Detected mixed local Net device counts (min 7, max 8). Ignoring due to NCCL_IGNORE_NET_MISMATCH."],
        ["a batch ran out of memory, so it is halved", "urllib3: Retrying after Connection reset by peer"],
    ],
)
def test_a_job_that_went_on_has_no_error(lines):
    assert causes(*lines) == []


@pytest.mark.parametrize(
    ("lines", "first"),
    [
        ([timeout(0), RAISED, SAID["xid_hardware"]], "xid_hardware"),
        ([timeout(0, "1220 03:12:09"), RAISED, SAID["xid_hardware"]], "unknown_failure"),
        (["SXid (PCI:0000:05:00.0): 20034, Fatal, Link 30 LTSSM Fault Up"], "xid_hardware"),
        ([SAID["xid_application"], SAID["kernel_fault"]], "kernel_fault"),
        ([SAID["ib_work_flushed"], SAID["ib_retries_exceeded"]], "ib_retries_exceeded"),
        ([SAID["ib_port_error"], SAID["ib_retries_exceeded"]], "ib_port_error"),
        ([RAISED, SAID["ib_retries_exceeded"]], "unknown_failure"),
        ([SAID["ib_retries_exceeded"], RAISED], "ib_retries_exceeded"),
        ([SAID["ibgda_not_started"], RAISED], "unknown_failure"),
        ([SAID["no_peer_memory"], SAID["no_transport"]], "no_peer_memory"),
        ([SAID["ibgda_doorbell_unmapped"], SAID["ep_timeout"]], "ibgda_doorbell_unmapped"),
        ([SAID["ibgda_doorbell_unmapped"], "NIC handler will be CPU", SAID["ep_timeout"]], "unknown_failure"),
        ([SAID["ep_timeout"], SAID["kernel_aborted"]], "unknown_failure"),
        ([timeout(0, "1227 03:00:00"), timeout(2, "1227 03:00:00"), SAID["time_limit"]], "rank_silent"),
        ([SAID["time_limit"], timeout(0, "1227 03:12:20")], "time_limit"),
        ([timeout(0), timeout(2), killed("03:12:11")], "rank_killed"),
        ([timeout(0), timeout(2), killed("03:13:11")], "rank_silent"),
        ([RAISED, timeout(1), timeout(0), timeout(3)], "rank_silent"),
        ([timeout(rank) for rank in range(8, 16)], "unknown_failure"),
    ],
)
def test_the_likeliest_cause_is_first(lines, first):
    assert causes(*lines)[0]["id"] == first


def test_an_unknown_failure_shows_its_first_error_and_blames_no_victim():
    [finding] = causes(SAID["error_line"], SAID["rank_exited"])
    assert (finding["id"], finding["evidence"]) == ("unknown_failure", f"job.log:1: {SAID['error_line']}")
    [finding] = causes("gpu01:1:2 [0] NCCL WARN socketProgress: Connection closed by remote peer gpu07<4711>")
    assert (finding["id"], finding["hosts"]) == ("unknown_failure", ["gpu07"])


def test_a_rank_that_waits_in_another_group_is_not_the_one_behind():
    lines = [counts(0, 5, 8, 7), counts(1, 5, 7, 7), counts(1, 6, 3, 2), counts(2, 6, 2, 2)]
    assert causes(*lines)[0]["summary"].endswith("(rank 2)")


@given(st.lists(st.tuples(st.integers(0, 5), st.integers(1, 3)), min_size=2, max_size=2))
def test_the_silent_rank_is_named_wherever_the_others_wait(waits):
    lines = [counts(rank, 0, done + queued, done) for rank, (done, queued) in zip((0, 2), waits, strict=True)]
    [finding] = causes(*lines)
    assert (finding["id"], finding["summary"].endswith("(rank 1)")) == ("rank_silent", True)


def test_a_rank_that_waits_for_nothing_comes_before_one_whose_log_is_missing():
    [finding] = causes(counts(0, 0, 4, 3), counts(2, 0, 3, 3))
    assert (finding["id"], finding["summary"].endswith("(rank 2)")) == ("rank_behind", True)


def test_a_dump_does_not_make_a_rank_late_by_the_kernels_that_an_abort_ended(tmp_path):
    for rank, states in {0: ["completed"] * 3 + ["scheduled"], 2: ["completed"] * 3}.items():
        call = {"process_group": ["0"], "profiling_name": "nccl:barrier"}
        entries = [
            {**call, "collective_seq_id": number, "state": state, "retired": number == 1}
            for number, state in enumerate(states, 1)
        ]
        dump = {"entries": entries, "pg_config": {"0": {"ranks": "[0, 1, 2]"}}}
        (tmp_path / f"trace_{rank}.json").write_text(json.dumps(dump))
    [finding] = errors(explain_logs([str(tmp_path)], {}))
    assert (finding["id"], finding["summary"].endswith("(rank 1)")) == ("rank_silent", True)


def test_ranks_of_small_communicators_are_not_the_jobs():
    start = "{}:7:7 [0] NCCL INFO comm 0x1 rank {} nranks {} cudaDev 0 nvmlDev 5 busId 60 - Init COMPLETE"
    lines = [start.format("gpu03", 1, 2), *(start.format(f"gpu0{rank}", rank, 4) for rank in range(4))]
    [finding] = causes(*lines, start.format("gpu03", 1, 2), timeout(0), timeout(2), timeout(3))
    assert (finding["hosts"], finding["summary"].endswith("(rank 1 on gpu01, GPU 5)")) == (["gpu01"], True)


def test_the_log_tells_whose_an_address_is():
    [finding] = causes("gpu02:1:1 [0] NCCL INFO Bootstrap: Using eth0:192.0.2.2<0>", SAID["ib_retries_exceeded"])
    assert finding["summary"].endswith("(gpu01, GPU 0, mlx5_0, with the peer gpu02)")


def test_what_is_kept_does_not_grow_with_the_log(monkeypatch):
    monkeypatch.setattr(roster, "MOST_RANKS", 50)
    monkeypatch.setattr(tally, "MOST_SOURCES", 50)
    kept = tally.Tally()
    line = "[rank{0}]: n{0}:{0}:1 [0] NCCL WARN Connection closed by remote peer p{0}<1>\n"
    kept.read("job.log", (line.format(rank).encode() for rank in range(500)))
    seen = kept.seen["peer_gone"]
    tables = [table for owner in (kept, kept.roster, seen) for table in vars(owner).values() if hasattr(table, "clear")]
    assert (seen.count, max(map(len, tables))) == (500, 50)


@given(
    st.lists(
        st.sampled_from([*SAID.values(), RAISED, timeout(3), "\n", "\n", "\x1b", "\x9b", "\u202e"])
        | st.text("a1 :<é\x07")
    )
)
def test_any_log_gives_plain_text(pieces):
    for finding in explain_texts({"job\x1b.log": "".join(pieces)})["findings"]:
        texts = [finding["summary"], finding["remedy"], *finding["evidence"].split("\n"), *finding["hosts"]]
        assert all(text.isprintable() for text in texts)
