"""Staged changes."""

import pytest
from support.lab.building import builds, evaluate, settings
from support.lab.machines import BUSY_PAIR, H100_PAIR

LOG = "/srv/scheduler/log"


def staged(lab, count, **node):
    shared = {"/srv/scheduler": lab.shared_folder("scheduler")}
    nodes = [lab.add(f"gpu0{number}", shared=shared, **node) for number in range(1, count + 1)]
    commands = {
        f"gpufabric_{verb}_command": ["sh", "-c", f"echo {verb} $(hostname) >>{LOG}"] for verb in ("drain", "resume")
    }
    return nodes, {**commands, "gpufabric_rollout": "1,2"}


def test_a_failed_canary_stops_the_rollout_and_a_busy_node_is_drained_last(lab):
    (busy, canary, _last), rollout = staged(lab, 3, toolkit=False)
    rollout.update(gpufabric_components="rdma,ssh_mesh", rdma_keep_device_names=False)
    busy.set_machine(BUSY_PAIR)
    canary.run("mv", "/usr/bin/apt-get", "/usr/bin/apt-get.away")

    stopped = lab.play("site.yml", settings=rollout)
    assert stopped.findings(canary) >= {"apt_failed", "left_drained"}, stopped.output
    assert "it failed on gpu02" in stopped.finding("gpu03", "deferred")
    assert stopped.states(busy) == {"rdma": "pending", "ssh_mesh": "applied"}
    assert canary.read(LOG) == "drain gpu02\n"

    canary.run("mv", "/usr/bin/apt-get.away", "/usr/bin/apt-get")
    canary.run("rm", LOG)
    run = lab.start_play("site.yml", settings=rollout)
    run.until(lambda: canary.exists(LOG) and "drain gpu01" in canary.read(LOG))
    busy.set_machine(H100_PAIR)
    assert run.wait().succeeded().report["counts"] == {"ready": 3}
    log = canary.read(LOG).splitlines()
    assert log[:2] == ["drain gpu02", "resume gpu02"]
    assert sorted(log[2:4]) + sorted(log[4:]) == ["drain gpu01", "drain gpu03", "resume gpu01", "resume gpu03"]


@pytest.mark.thorough
def test_the_canarys_build_of_deepep_serves_the_later_batches(lab):
    nodes, rollout = staged(lab, 2, torch=True)
    result = lab.play("site.yml", settings={**settings(lab, "deepep", lab.project("deepep")), **rollout}).succeeded()
    assert builds(lab) == {"gpu01": ["deepep"]}
    assert result.states("gpu02")["deepep"] == "applied"
    assert evaluate(nodes[1], "deep_ep", "deep_ep.cpu_timeout()") == "100"
