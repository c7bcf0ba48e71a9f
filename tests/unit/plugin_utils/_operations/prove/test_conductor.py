"""From a node's facts to the report, with made-up answers in place of the ranks."""

import json

import pytest
from ansible import constants
from ansible_collections.gpufabric.stack.plugins.plugin_utils._operations.prove.alone import prove_alone
from ansible_collections.gpufabric.stack.plugins.plugin_utils._operations.prove.participant import Participant
from ansible_collections.gpufabric.stack.plugins.plugin_utils._operations.prove.ranks.members import wanted_tests
from ansible_collections.gpufabric.stack.plugins.plugin_utils._planning.planner import plan_fleet
from ansible_collections.gpufabric.stack.plugins.plugin_utils._report.build import build_report
from ansible_collections.gpufabric.stack.plugins.plugin_utils._report.outputs.registry import RENDERERS
from ansible_collections.gpufabric.stack.plugins.plugin_utils._report.proofs import all_proofs
from ansible_collections.gpufabric.stack.plugins.plugin_utils._report.summary import summarize
from ansible_collections.gpufabric.stack.plugins.plugin_utils._store.state import FleetState, HostState
from support.fleet import observation
from support.rounds import TIME, run_rounds

GPUS = [{"index": index, "uuid": f"GPU-{index}", "name": "H100", "mig": False, "arch": "sm_90"} for index in range(2)]
PORT = {"device": "mlx5_0", "port": 1, "active": True, "link_layer": "InfiniBand", "rate_gbps": 400, "nearest_gpu": 0}
PORT.update(management=False, driver="mlx5_core", gpu_distances=["PXB", "NODE"])
V1 = {"extension": "/deep_ep_cpp.so", "generation": 1, "cubins": [90], "ptx": [], "links_nvshmem": True}
METRICS = {
    "matrix_product": {"tflops": 700},
    "nccl": {"all_to_all_busbw_gb_per_s": 40, "all_reduce_busbw_gb_per_s": 45},
}


class Node:
    """ranks takes the program's function, the group's size and the local rank, and gives what that rank adds."""

    def __init__(self, facts=None, ranks=lambda *_: {}, job=None, survey=None, **settings):
        facts = {"gpus": GPUS, "rdma.ports": [PORT], **(facts or {})}
        settings = {"gpufabric_components": "none", "gpufabric_prove_tests": "gpu,nccl", **settings}
        self.observed = {**observation(facts, **settings), "builder": None}
        self.survey = dict.fromkeys(("refusal", "engine", "slurm_error"))
        self.survey.update({"address": "192.0.2.1", "user": "alice", "slurm_name": "n1", **(survey or {})})
        self._ranks, self._job, self.jobs = ranks, job or {}, []

    def ask(self, request):
        if request["step"] == "start":
            self.jobs += request["jobs"].values()
            return {"answer": {"ready": list(request["jobs"])}}
        if request["step"] == "finish":
            return {"answer": {"outcomes": {"ranks": {"rc": 0, "stdout": self._printed(), "stderr": "", **self._job}}}}
        return {"answer": self.survey}

    def _printed(self):
        request = json.loads(self.jobs[-1]["stdin"])
        function, nodes = request["group"]["function"], request["group"]["nodes"]
        usual = {"metrics": METRICS.get(function, {}), "transport": ["NET/IB/GDRDMA"] * (nodes > 1)}
        lines = ["a line of the user's profile"]
        for seat in request["seats"]:
            own = [{"gpu": f"GPU-{rank}", **self._ranks(function, nodes, rank)} for rank in range(seat["ranks"])]
            answer = json.dumps({"ranks": [rank if "error" in rank else {**usual, **rank} for rank in own]})
            lines += [f"gpufabric-proof {seat['node']} {piece}" for piece in (answer[:30], answer[30:])]
        return "\n".join(lines)


@pytest.fixture(autouse=True)
def _run_folder(monkeypatch, tmp_path):
    monkeypatch.setattr(constants, "DEFAULT_LOCAL_TMP", str(tmp_path))


def report_of(nodes, mode="prove"):
    states = {name: HostState(name) for name in nodes}
    for state in states.values():
        state.probes = {"busy": {"state": False, "reasons": []}, "components": {}}
    plans = plan_fleet({name: node.observed for name, node in nodes.items()}, applying=False)
    report = build_report(plans, {name: state.history() for name, state in states.items()}, mode, TIME)
    return {**report, "proofs": all_proofs(report, [FleetState(), *states.values()])}


def prove(check_mode=False, **nodes):
    run_rounds(nodes, wanted_tests, check_mode)
    return report_of(nodes)


def found(report, host):
    findings = report["hosts"][host]["findings"]
    return {one["id"]: one for one in findings if one["id"].startswith(("proof_", "deferred", "bad_", "garbled"))}


def later(node, name="a", facts=None, **settings):
    """The node in another run, with what it has kept."""
    kept = HostState(name).tested["proofs"]
    HostState(name).clear()
    FleetState().clear()
    again = Node(facts, node._ranks, **settings)
    again.observed["observation"]["proofs"] = json.loads(json.dumps(kept))
    HostState(name).inspection = again.observed
    return again


def test_every_output_shows_the_proofs():
    report = prove(a=Node(), b=Node())
    assert [(proof["test"], proof["hosts"]) for proof in report["proofs"]] == [
        *((test, [host]) for test in ("gpu", "nccl") for host in "ab"),
        ("nccl", ["a", "b"]),
    ]
    line = "a,b  nccl across nodes over NET/IB/GDRDMA: all to all 40 GB/s, all reduce 45 GB/s"
    assert f"proven      {line} (tested 2026-01-01 00:00 UTC)" in summarize(report)
    metrics = RENDERERS["prometheus"](report)
    assert 'gpufabric_node_proof_flops{node="a",test="gpu",scope="alone"} 700000000000000\n' in metrics
    assert 'node="b",test="nccl",scope="across_nodes",collective="all_reduce"} 45000000000\n' in metrics
    assert 'classname="gpufabric.proofs" name="b: nccl across nodes"' in RENDERERS["junit"](report)
    assert "nccl: pairs" in RENDERERS["html"](report)


@pytest.mark.parametrize(
    ("facts", "labels"),
    [
        ({}, ["gpu", "nccl"]),
        ({"gpus": []}, ["gloo"]),
        ({"python.deepep": V1}, ["gpu", "nccl", "normal", "low-latency"]),
        ({"python.deepep": V1, "gpus": GPUS[:1]}, ["gpu", "nccl", "low-latency"]),
        ({"python.deepep": {**V1, "generation": 2, "interface": ["EPBuffer"]}}, ["gpu", "nccl", "elastic"]),
        ({"python.packages.mscclpp": {"version": "1", "location": "/"}}, ["gpu", "nccl", "mscclpp"]),
    ],
)
def test_auto_is_what_the_node_allows(facts, labels):
    report = prove(a=Node({"rdma.ports": [], **facts}, gpufabric_prove_tests="auto"))
    assert [proof["variant"] or proof["test"] for proof in report["proofs"]] == labels


def test_a_bug_of_ours_is_called_that_and_blames_no_partner():
    report = prove(a=Node(ranks=lambda _function, nodes, _rank: {} if nodes == 1 else {}["bug"]), b=Node(), c=Node())
    [crash] = [one for one in report["hosts"]["a"]["findings"] if one["id"] in ("internal_error", "unreachable")]
    assert crash["evidence"].startswith("KeyError('bug')")
    assert found(report, "b") == found(report, "c") == {}


def test_a_slow_gpu_is_named_with_its_throttle_reason():
    hot = {"metrics": {"tflops": 300}, "clues": ["throttled by overheating"]}
    report = prove(
        a=Node(ranks=lambda function, _nodes, rank: hot if (function, rank) == ("matrix_product", 1) else {})
    )
    evidence = "GPU 1: the matrix product reached 300 TFLOP/s, and like GPUs reach 700; throttled by overheating"
    assert found(report, "a")["proof_slow"]["evidence"] == evidence


def failing(*_group_and_rank):
    return {"error": "the first", "failed_at": 1} if _group_and_rank[2] else {"error": "a victim", "failed_at": 2}


def test_the_ranks_output_gives_the_cause_and_the_remedy():
    said = "NCCL WARN Call to ibv_reg_mr_iova2 failed with error Cannot allocate memory"
    fault = {"error": "DistBackendError: NCCL error", "failed_at": 1, "output": f"NCCL WARN harmless\n{said}"}
    report = prove(a=Node(ranks=lambda function, *_: fault if function == "nccl" else {}), b=Node(), c=Node())
    finding = found(report, "a")["proof_failed"]
    assert finding["evidence"].splitlines() == [
        "GPU 0: DistBackendError: NCCL error (2 of 2 ranks failed)",
        f"likely cause: the job could not lock memory for RDMA [ib_memory_not_locked], since GPU 0 printed: {said}",
    ]
    assert "ulimit -l" in finding["remedy"]


def test_two_nodes_that_cannot_connect_are_told_why():
    fault = {"error": "NCCL WARN socketStartConnect: Connect to 192.0.2.2<40113> failed : No route to host"}
    report = prove(a=Node(ranks=lambda _function, nodes, _rank: fault if nodes > 1 else {}), b=Node())
    finding = found(report, "b")["proof_undecided"]
    assert "likely cause, as a saw it: NCCL cannot open a TCP connection" in finding["evidence"]
    assert "NCCL_SOCKET_IFNAME" in finding["remedy"]


def test_the_rank_that_failed_first_is_named_and_the_node_sits_out_later_tests():
    report = prove(a=Node(ranks=failing), b=Node(), c=Node())
    assert found(report, "a")["proof_failed"]["evidence"] == "GPU 1: the first (2 of 2 ranks failed)"
    assert "nccl with real ranks: it failed gpu" in report["hosts"]["a"]["not_tested"]
    assert (report["proofs"][-1]["hosts"], found(report, "b")) == (["b", "c"], {})


@pytest.mark.parametrize(
    "stdout", ["", "gpufabric-proof 0 {", 'gpufabric-proof 0 {"ranks": []}', 'gpufabric-proof 0 {"ranks": [{}, {}]}']
)
def test_an_exit_status_of_zero_proves_nothing(stdout):
    assert list(found(prove(a=Node(job={"stdout": stdout})), "a")) == ["proof_failed"]


@pytest.mark.parametrize(
    ("answer", "facts", "finding", "cause"),
    [
        (
            {"transport": ["NET/Socket"], "clues": ["NCCL_IB_DISABLE set by environment to 1"]},
            {},
            "proof_over_sockets",
            "turn RDMA off",
        ),
        (
            {"transport": ["NET/Socket"], "clues": ["Failed to open libibverbs.so[.1]"]},
            {},
            "proof_over_sockets",
            "verbs library",
        ),
        ({"transport": ["NET/IB"]}, {}, "proof_staged_through_host", "takes no GPU memory"),
        ({"transport": ["NET/Socket"]}, {"rdma.ports": []}, None, None),
        ({"transport": ["NET/IB"]}, {"driver.flavor": "proprietary"}, None, None),
    ],
)
def test_a_silent_fallback_is_a_finding_with_its_cause(answer, facts, finding, cause):
    report = prove(a=Node(facts, ranks=lambda *_: answer), b=Node(facts))
    assert (list(found(report, "a")), found(report, "b")) == ([finding] if finding else [], {})
    assert not finding or cause in found(report, "a")[finding]["evidence"]


@pytest.mark.parametrize(
    ("node", "finding"),
    [
        ({"facts": {"busy.state": None}}, "deferred"),
        ({"facts": {"python.torch": None}}, "proof_not_run"),
        ({"survey": {"user": None, "refusal": "the node has no user bob"}}, "bad_setting"),
        ({"survey": {"address": "--x"}}, "garbled_answer"),
    ],
)
def test_a_node_that_cannot_take_part_starts_nothing_and_stops_no_other(node, finding):
    left = Node(**node)
    report = prove(a=Node(), b=left, c=Node())
    assert (list(found(report, "b")), left.jobs, report["proofs"][-1]["hosts"]) == ([finding], [], ["a", "c"])


def test_check_mode_starts_nothing():
    node = Node()
    assert (prove(check_mode=True, a=node)["proofs"], node.jobs) == ([], [])


def test_under_slurm_one_node_asks_for_the_group_even_while_it_is_busy():
    slurm = {"gpufabric_prove_launcher": "slurm", "gpufabric_prove_slurm_options": "--partition=gpu"}
    a, b = (Node({"busy.state": True}, survey={"slurm_name": name}, **slurm) for name in ("n1", "n2"))
    assert prove(a=a, b=b)["proofs"][-1]["ok"]
    assert {"srun", "--nodelist=n1,n2", "--exclusive", "--partition=gpu"} <= set(a.jobs[-1]["argv"])
    assert (len(a.jobs), len(b.jobs)) == (3, 2)


@pytest.mark.parametrize(
    ("said", "finding"), [("Requested nodes are busy", "deferred"), ("Invalid account", "proof_not_run")]
)
def test_no_allocation_is_no_fault_of_the_node(said, finding):
    job = {"rc": 1, "stdout": "", "stderr": f"srun: error: Unable to allocate resources: {said}"}
    assert list(found(prove(a=Node(job=job, gpufabric_prove_launcher="slurm")), "a")) == [finding]


def test_a_kept_proof_holds_until_what_it_covers_changes():
    node = Node()
    prove(a=node)
    kept = HostState("a").tested
    assert [proof["stage"] for proof in report_of({"a": later(node)}, "verify")["proofs"]] == ["kept", "kept"]
    HostState("a").tested = kept
    entry = report_of({"a": later(node, facts={"driver.version": "590.1"})}, "verify")["hosts"]["a"]
    assert (entry["proven"], "gpu alone: the driver changed after its last test" in entry["not_tested"]) == ([], True)


@pytest.mark.parametrize(("facts", "severity"), [({}, "error"), ({"os.boot_id": "another"}, "warning")])
def test_a_failure_is_not_forgotten(facts, severity):
    prove(a=(node := Node(ranks=failing)))
    assert found(report_of({"a": later(node, facts=facts)}, "verify"), "a")["proof_failed"]["severity"] == severity


def test_a_pass_alone_does_not_clear_a_failure_among_others():
    node = Node(ranks=lambda function, nodes, rank: {"error": "no route"} if nodes > 1 else {})
    assert prove(a=node, b=Node(), c=Node())["counts"]["failed"] == 1
    assert found(prove(a=later(node)), "a")["proof_failed"]["severity"] == "error"


def test_the_failure_of_software_that_is_gone_is_forgotten():
    prove(a=(node := Node({"python.deepep": V1}, ranks=failing, gpufabric_prove_tests="deepep")))
    assert found(report_of({"a": later(node)}, "verify"), "a") == {}


@pytest.mark.parametrize("kept", [7, {"test": "gpu"}, None])
def test_a_damaged_proof_counts_as_none(kept):
    node = Node()
    node.observed["observation"]["proofs"] = {"gpu alone": kept}
    assert report_of({"a": node}, "verify")["hosts"]["a"]["proven"] == []


@pytest.mark.parametrize(
    ("ranks", "applied", "launches"),
    [(lambda *_: {}, None, 0), (lambda *_: {}, "ssh_mesh", 0), (lambda *_: {}, "deepep", 2), (failing, None, 1)],
)
def test_site_proves_a_node_that_has_changed_or_failed_and_only_once(ranks, applied, launches):
    prove(a=(node := Node(ranks=ranks)))
    node = later(node)
    HostState("a").write("applied", {applied: True} if applied else {})
    for _at_the_gate_and_at_the_end in range(2):
        prove_alone("a", Participant("a", ["a"], node.ask, False), TIME, rebooted=False)
    assert len(node.jobs) == launches


NIXL = {"python.packages.nixl": {"version": "1.5.2", "location": "/"}}


@pytest.mark.parametrize(
    ("way", "findings"),
    [
        ("UCX rc_mlx5 from GPU memory", set()),
        ("UCX tcp from GPU memory", {"proof_over_sockets"}),
        ("UCX rc_mlx5 from host memory", {"proof_in_host_memory"}),
    ],
)
def test_a_transfer_that_passes_by_a_lesser_way_is_told(way, findings):
    nodes = {name: Node(NIXL, lambda *_: {"transport": [way]}, gpufabric_prove_tests="nixl") for name in "ab"}
    report = prove(**nodes)
    assert (set(found(report, "a")), report["proofs"][-1]["transport"]) == (findings, way)


@pytest.mark.parametrize(
    ("facts", "severity"),
    [
        ({"gpus": []}, "error"),
        ({"rdma.ports": []}, "error"),
        ({"rdma.ports": [PORT]}, "warning"),
        ({"gpus": [], "rdma.ports": [{**PORT, "driver": "efa"}]}, "warning"),
        ({"gpus": [], "python.packages.nixl": {"version": "2.0", "location": "/"}}, "warning"),
    ],
)
def test_a_transfer_fails_a_node_only_where_its_program_has_run(facts, severity):
    report = prove(a=Node({**NIXL, **facts}, lambda *_: {"error": "no"}, gpufabric_prove_tests="nixl"))
    assert found(report, "a")["proof_failed"]["severity"] == severity
