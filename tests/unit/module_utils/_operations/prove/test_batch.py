import os
import socket
import sys
import time

import pytest
from ansible_collections.gpufabric.stack.plugins.module_utils._operations.prove import steps, surveys
from ansible_collections.gpufabric.stack.plugins.module_utils._operations.prove.batch import wait_until

LISTEN = "import socket, sys; s = socket.create_server(('127.0.0.1', int(sys.argv[1]))); s.accept()"


@pytest.fixture(autouse=True)
def _run_folder(monkeypatch, tmp_path):
    monkeypatch.setattr(steps, "RUN", tmp_path)


def job(*argv, timeout=20, **more):
    return {"argv": list(argv), "env": {"WORD": "hello"}, "timeout": timeout, **more}


def server():
    with socket.create_server(("127.0.0.1", 0)) as probe:
        port = probe.getsockname()[1]
    return job(sys.executable, "-Sc", LISTEN, str(port), listens=port)


def start(jobs, lifetime=20, busy_timeout=None):
    return steps.start("ticket", jobs, lifetime, 10, busy_timeout)


def test_a_client_that_hangs_is_ended_and_the_next_one_runs(tmp_path):
    assert start({"0": job("sleep", "20", timeout=0.1), "1": job("printenv", "WORD")}) == {"ready": ["0", "1"]}
    outcomes = steps.finish("ticket", ["0", "1"], 10)["outcomes"]
    assert [(outcome["rc"], outcome["stdout"]) for outcome in outcomes.values()] == [(124, ""), (0, "hello\n")]
    assert list(tmp_path.iterdir()) == []


def test_a_program_runs_on_the_cpus_beside_its_device(monkeypatch, tmp_path_factory):
    monkeypatch.setattr(steps, "DEVICES", tmp_path_factory.mktemp("infiniband"))
    allowed = sorted(os.sched_getaffinity(0))
    lists = {"near": f"{allowed[-1]},9000-9001", "forbidden": "9000"}
    for device, cpus in lists.items():
        (steps.DEVICES / device / "device").mkdir(parents=True)
        (steps.DEVICES / device / "device/local_cpulist").write_text(f"{cpus}\n")
    show = (sys.executable, "-Sc", "import os; print(sorted(os.sched_getaffinity(0)))")
    jobs = {device: job(*show, near=device) for device in (*lists, "rxe0")}
    start(jobs)
    outcomes = steps.finish("ticket", list(jobs), 10)["outcomes"]
    assert [outcome["stdout"] for outcome in outcomes.values()] == [f"{allowed[-1:]}\n", *[f"{allowed}\n"] * 2]


def test_only_servers_that_listen_are_ready_and_finish_ends_them():
    good = server()
    assert start({"0": good, "1": {**server(), "argv": ["false"]}}) == {"ready": ["0"]}
    assert steps.start("second", {"0": good}, 20, 10, None) == {"taken": [good["listens"]]}
    assert [outcome["rc"] for outcome in steps.finish("ticket", ["0", "1"], 0)["outcomes"].values()] == [None, 1]
    assert good["listens"] not in steps._listening()


def test_a_batch_that_nobody_finishes_ends_by_itself(tmp_path, tmp_path_factory):
    pulse = tmp_path_factory.mktemp("pulse") / "pulse"
    start({"0": job("sh", "-c", 'while :; do echo >>"$0"; sleep 0.01; done', str(pulse))}, lifetime=0.3)
    wait_until(lambda: not list(tmp_path.iterdir()), 10)
    time.sleep(0.1)
    beats = pulse.read_text()
    time.sleep(0.1)
    assert (pulse.read_text(), list(tmp_path.iterdir())) == (beats, [])
    assert steps.finish("ticket", ["0"], 10) == {"outcomes": None}


@pytest.mark.parametrize("state", [True, None])
def test_nothing_starts_on_a_node_that_may_be_busy(monkeypatch, tmp_path, state):
    monkeypatch.setattr(steps, "read_busy", lambda timeout: {"state": state, "reasons": ["a job"]})
    assert (start({"0": job("true")}, busy_timeout=1), list(tmp_path.iterdir())) == ({"busy": ["a job"]}, [])


def test_perftest_is_asked_for_its_flags_unless_another_user_could_swap_it(tmp_path):
    program = tmp_path / "ib_write_bw"
    assert "was not found" in surveys._perftest(str(program))["error"]
    program.write_text("#!/bin/sh\necho '--report_gbits --use_cuda=<id> --use_cuda_dmabuf'; exit 1\n")
    program.chmod(0o755)
    assert surveys._perftest(str(program))["flags"] == ["--use_cuda", "--use_cuda_dmabuf"]
    program.chmod(0o757)
    assert "writable by other users" in surveys._perftest(str(program))["error"]
