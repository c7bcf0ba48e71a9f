"""The controller's side of the fabric test, with made-up nodes in place of the module."""

import pytest
from ansible import constants
from ansible_collections.gpufabric.stack.plugins.plugin_utils._operations.prove.rdma import members
from ansible_collections.gpufabric.stack.plugins.plugin_utils._operations.prove.rdma.perftest import reading
from ansible_collections.gpufabric.stack.plugins.plugin_utils._report.proof_lines import fabric_lines
from ansible_collections.gpufabric.stack.plugins.plugin_utils._store.state import HostState
from support.fleet import observation
from support.rounds import run_rounds

# The end of what Debian 12's ib_write_bw printed over Soft-RoCE.
RESULT = """\
 GID: 00:00:00:00:00:00:00:00:00:00:255:255:10:77:00:12
---------------------------------------------------------------------------------------
 #bytes     #iterations    BW peak[Gb/sec]    BW average[Gb/sec]   MsgRate[Mpps]
 65536      257           0.000000            0.067069            0.000128
---------------------------------------------------------------------------------------
"""
FAST = RESULT.replace("0.000000            0.067069            ", "0.00               391.20 \t\t   ")
LOST = {"finding": {"id": "unreachable", "severity": "error", "summary": "the node cannot be reached"}}
CUDA = ["--use_cuda", "--use_cuda_dmabuf"]
GPUS = [{"index": index, "uuid": f"GPU-{index}", "mig": False, "pci": f"0000:0{index}:00.0"} for index in range(2)]


def ended(stdout="", stderr="", rc=0):
    return {"rc": rc, "stdout": stdout, "stderr": stderr}


def port(device, gpu, gid=3, **more):
    link = {"active": True, "link_layer": "Ethernet", "rate_gbps": 400, "management": False, "pci": None}
    link.update(driver="mlx5_core", gpu_distances=["PXB" if index == gpu else "NODE" for index in range(2)])
    return {"device": device, "port": 1, "gid_index": gid, "nearest_gpu": gpu, **link, **more}


class Node:
    def __init__(self, ports=None, facts=None, flags=(), survey=None, answers=None, **settings):
        facts = {"rdma.ports": ports or [port("mlx5_0", 0)], "gpus": GPUS, **(facts or {})}
        self.observed = {**observation(facts, **settings), "builder": None}
        perftest = {"program": "/usr/bin/ib_write_bw", "version": "6", "flags": list(flags)}
        self.survey = {"address": "192.0.2.1", "software_devices": [], "perftest": perftest, "paths": {}}
        self.survey.update(survey or {})
        self.answers, self.jobs = answers or {}, []

    def ask(self, request):
        if request["step"] in self.answers:
            return self.answers[request["step"]]
        if request["step"] == "start":
            self.jobs += request["jobs"].values()
            return {"answer": {"ready": list(request["jobs"])}}
        outcomes = {rail: ended(FAST) for rail in request.get("jobs", ())}
        return {"answer": self.survey if request["step"] == "survey" else {"outcomes": outcomes}}


@pytest.fixture(autouse=True)
def _run_folder(monkeypatch, tmp_path):
    monkeypatch.setattr(constants, "DEFAULT_LOCAL_TMP", str(tmp_path))


def run(check_mode=False, **nodes):
    return run_rounds(nodes, lambda inspection: ["rdma"], check_mode, keeping=False)["fabric"]


def findings(host):
    state = HostState(host)
    if "finding" in state.inspection:
        return [state.inspection["finding"]["id"]]
    return [finding["id"] for finding in state.tested["findings"]]


def not_tested(host):
    return "\n".join(HostState(host).tested["not_tested"])


def test_rails_follow_the_gpu_and_each_end_uses_its_own_device_and_gid():
    a = Node([port("mlx5_0", 0), port("mlx5_1", 1)])
    b = Node([port("mlx5_0", 1, gid=5), port("roce9", 0, gid=7)], survey={"address": "192.0.2.2"})
    fabric = run(a=a, b=b)
    first = [(pair["client_port"], pair["server_port"]) for pair in fabric["pairs"] if pair["round"] == 1]
    assert first == [("mlx5_0:1", "roce9:1"), ("mlx5_1:1", "mlx5_0:1")]
    assert {"--ib-dev=mlx5_0", "--gid-index=3", "--port=18515", "192.0.2.2"} <= set(a.jobs[0]["argv"])
    assert {"--ib-dev=roce9", "--gid-index=7", "--port=18515"} <= set(b.jobs[0]["argv"])
    assert (fabric["median_gbps"], fabric["pairs"][0]["floor_gbps"]) == (391.2, 312.96)
    assert fabric_lines(fabric) == [
        "fabric: 4 of 4 pairs passed (nodes: 2, rails: 2, rounds: 2, retests: 0)",
        "fabric: 391.2 to 391.2 Gb/s from host memory, median 391.2",
    ]


def test_a_port_that_is_down_keeps_its_place():
    a, b = (Node([port("mlx5_0", None, active=active), port("mlx5_1", None)]) for active in (False, True))
    assert {(pair["client_port"], pair["server_port"]) for pair in run(a=a, b=b)["pairs"]} == {("mlx5_1:1",) * 2}
    assert "mlx5_0:1: the port is not active" in not_tested("a")
    assert "mlx5_0:1: no other node" in not_tested("b")


@pytest.mark.parametrize(
    ("node", "arguments", "label"),
    [
        ({"flags": CUDA}, ["--use_cuda=0", "--use_cuda_dmabuf"], ""),
        ({"flags": CUDA, "facts": {"kernel.loaded": ["nvidia_peermem"]}}, ["--use_cuda=0"], ""),
        ({"flags": ["--use_rocm"], "facts": {"platform": "rocm", "amd": {"cards": []}}}, ["--use_rocm=1"], ""),
        ({"flags": CUDA, "facts": {"driver.flavor": "proprietary"}}, [], "no peer memory module"),
        ({"flags": CUDA, "gpufabric_fabric_memory": "host"}, [], "memory is host"),
        ({}, [], "lacks --use_cuda"),
    ],
)
def test_gpu_memory_is_used_where_both_ends_can_and_labelled_where_not(node, arguments, label):
    a, b = Node([port("mlx5_1", 1)], **node), Node([port("mlx5_1", 1)], flags=CUDA)
    assert {pair["memory"] for pair in run(a=a, b=b)["pairs"]} == {"gpu" if arguments else "host"}
    assert [word for word in a.jobs[0]["argv"] if word.startswith("--use_")] == arguments
    assert b.jobs[0]["env"] == ({"CUDA_VISIBLE_DEVICES": "GPU-1"} if arguments else {})
    assert label in not_tested("a") if label else not not_tested("a")


@pytest.mark.parametrize(
    ("node", "finding"),
    [
        ({"facts": {"busy.state": None}}, "deferred"),
        ({"answers": {"start": {"answer": {"busy": ["a job"]}}}}, "deferred"),
        ({"answers": {"start": {"answer": {"taken": [18515]}}}}, "fabric_not_run"),
        ({"answers": {"finish": {"answer": {"outcomes": None}}}}, "fabric_not_run"),
        ({"answers": {"finish": {"answer": {"outcomes": 7}}}}, "garbled_answer"),
        ({"answers": {"finish": {"answer": {"outcomes": {}}}}}, "garbled_answer"),
        ({"answers": {"finish": {"answer": {"outcomes": {"0": ended(stdout=None)}}}}}, "garbled_answer"),
        ({"answers": {"start": {"answer": {"taken": []}}}}, "garbled_answer"),
        ({"survey": {"perftest": {"program": "ib_write_bw", "version": "6", "flags": []}}}, "garbled_answer"),
        ({"survey": {"paths": {"mlx5_0": {"pcie_gbps": -1, "data_direct_gpu": None}}}}, "garbled_answer"),
        ({"answers": {"start": LOST}}, "unreachable"),
        ({"answers": {"finish": LOST}}, "unreachable"),
        ({"survey": {"perftest": {"error": "not found"}}}, "fabric_no_perftest"),
        ({"survey": {"address": "--run_infinitely"}}, "garbled_answer"),
        ({"survey": {"address": "127.0.0.1"}}, "garbled_answer"),
        ({"ports": [port("-x 1", 0)]}, "garbled_answer"),
        ({"ports": [port("mlx5_0", 0, gid="3 -a")]}, "garbled_answer"),
        ({"gpufabric_fabric_devices": "mlx5_9"}, "fabric_not_run"),
        ({"gpufabric_fabric_link_fraction": "80"}, "bad_setting"),
    ],
)
def test_a_node_that_cannot_take_part_is_reported_and_the_others_test_each_other(node, finding):
    pairs = run(a=Node(), b=Node(**node), c=Node())["pairs"]
    assert {(pair["client"], pair["server"], pair["ok"]) for pair in pairs} == {("a", "c", True), ("c", "a", True)}
    assert [findings(host) for host in "abc"] == [[], [finding], []]


def test_a_bug_of_the_controller_is_not_blamed_on_a_node(monkeypatch):
    monkeypatch.setattr(members, "admit", lambda *arguments: {}["slip"])
    run(a=Node(), b=Node())
    assert [findings(host) for host in "ab"] == [["internal_error"]] * 2


FAR = {"gpu_distances": ["NODE", "SYS"]}
DIRECT = {"paths": {"mlx5_0": {"pcie_gbps": 512, "data_direct_gpu": "0000:01:00.0"}}}
GRACE = {"os.machine": "aarch64", "kernel.loaded": ["nvidia_peermem"]}


@pytest.mark.parametrize(
    ("node", "arguments", "gpu", "floor"),
    [
        ({}, [], None, 256),
        ({"gpufabric_fabric_memory": "gpu"}, ["--use_cuda=0", "--use_cuda_dmabuf"], "GPU-0", 256),
        ({"facts": GRACE}, ["--use_cuda=0"], "GPU-0", 256),
        (
            {"facts": GRACE, "flags": [*CUDA, "--use_data_direct"]},
            ["--use_cuda=0", "--use_cuda_dmabuf", "--use_data_direct"],
            "GPU-1",
            400,
        ),
    ],
    ids=["x86", "x86, asked for", "grace", "data direct"],
)
def test_an_800_gb_port_that_shares_no_switch_with_a_gpu(node, arguments, gpu, floor):
    node = {"flags": CUDA, "survey": DIRECT, "gpufabric_fabric_median_fraction": 0, **node}
    a, b = (Node([port("mlx5_0", 0, rate_gbps=800, **FAR)], **node) for _ in "ab")
    assert run(a=a, b=b)["pairs"][0]["floor_gbps"] == floor
    assert [word for word in a.jobs[0]["argv"] if word.startswith("--use_")] == arguments
    assert (a.jobs[0]["env"].get("CUDA_VISIBLE_DEVICES"), a.jobs[0]["near"]) == (gpu, "mlx5_0")
    assert ("shares no PCIe switch" in not_tested("a")) == (gpu is None)


@pytest.mark.parametrize(
    ("third", "devices", "tested"),
    [
        (port("mlx5_2", 0, rate_gbps=100), [], False),
        (port("mlx5_2", 0, **FAR), [], False),
        (port("mlx5_2", 0, rate_gbps=100), ["mlx5_0", "mlx5_2"], True),
        (port("mlx5_2", 0), [], True),
    ],
    ids=["slower", "beside no GPU", "named", "a second rail"],
)
def test_front_end_ports_stay_out(third, devices, tested):
    a, b = (Node([port("mlx5_0", 0), port("mlx5_1", 1), third], gpufabric_fabric_devices=devices) for _ in "ab")
    assert ("mlx5_2:1" in {pair["client_port"] for pair in run(a=a, b=b)["pairs"]}) == tested
    assert ("mlx5_2:1: it seems to carry storage" in not_tested("a")) != tested


def test_a_rail_that_came_up_slow_is_no_front_end_port():
    a, b = (Node([port("mlx5_0", 0), port("mlx5_1", 1, rate_gbps=rate)]) for rate in (100, 400))
    assert {pair["client_port"] for pair in run(a=a, b=b)["pairs"]} == {"mlx5_0:1", "mlx5_1:1"}


def test_check_mode_starts_nothing():
    a = Node()
    assert (fabric_lines(run(check_mode=True, a=a, b=Node())), a.jobs) == (["fabric: no RDMA traffic was sent"], [])


def test_all_pairs_is_refused_beyond_its_limit():
    node = Node(gpufabric_fabric_pairs="all")
    assert (run(**{f"n{number}": node for number in range(33)})["pairs"], findings("n0")) == ([], ["bad_setting"])


@pytest.mark.parametrize(
    ("client", "server", "expected"),
    [
        (ended(RESULT), ended(), (0.067069, None)),
        (ended(RESULT.replace("0.067069", "0.00")), ended(), (None, "no data arrived")),
        (ended(RESULT.replace("Gb/sec", "MB/sec")), ended(), (None, "client: no result, status 0")),
        (ended(RESULT, rc=124), ended(), (None, "client: it did not finish in time")),
        (
            ended(stderr=" Completion with error at client\n Failed status 12: wr_id 0 syndrom 0x0\nscnt=16\n", rc=1),
            ended(rc=None),
            (None, "client: Completion with error at client, Failed status 12: wr_id 0 syndrom 0x0"),
        ),
        (None, ended(stderr="Couldn't allocate MR\n", rc=1), (None, "server: Couldn't allocate MR")),
    ],
)
def test_perftests_output(client, server, expected):
    assert reading(client, server) == expected


def test_under_prove_two_nodes_that_cannot_be_told_apart_are_not_failed():
    dead = {"finish": {"answer": {"outcomes": {"0": ended(rc=1)}}}}
    progress = run_rounds({name: Node(answers=dead) for name in "ab"}, lambda inspection: ["rdma"])
    assert [(finding["id"], finding["severity"]) for finding in HostState("a").tested["findings"]] == [
        ("proof_undecided", "warning")
    ]
    assert {(proof["test"], proof["ok"]) for proof in progress["proofs"]} == {("rdma", False)}
