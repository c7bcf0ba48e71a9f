import pytest
from ansible_collections.gpufabric.stack.plugins.module_utils._operations.health.examine import judge
from ansible_collections.gpufabric.stack.plugins.module_utils._operations.health.records import (
    HEALTHY,
    PROBLEM,
    UNKNOWN,
)
from ansible_collections.gpufabric.stack.plugins.module_utils._operations.health.textfile import metrics
from support.fleet import observation, plan, text

NO_PROBES = {"busy": {"state": False, "reasons": []}, "components": {}}
LOST = {"lost_gpus": [{"pci": "0000:2a:00.0", "reason": "it fell off the bus"}]}
TOO_OLD = {"too_old": ["torch is too old"]}


def logbook(kind):
    part = {"name": "a part", "identity": None, "serial": None}
    incident = {"place": "", "part": part, "kind": kind, "cause": "", "detail": "", "time": 0, "count": 1}
    return {"logbook": {"parts": {}, "incidents": [{**incident, "state": "open"}], "unread": []}}


def planned(**settings):
    return plan(**{"gpufabric_components": "node_health", **settings})


def health(facts=None, seen=None, **settings):
    installed_with = planned(**settings).node.steps["node_health"].inputs["settings"]
    return judge(observation(facts, seen)["observation"], NO_PROBES, installed_with, 0)


def hung():
    driver = observation()["observation"]["facts"]["driver"]
    return {"driver": {**driver, "error": {"kind": "hung", "message": "NVML: no answer in 2 s"}}}


@pytest.mark.parametrize(
    ("facts", "seen", "settings", "code", "words"),
    [
        (None, None, {}, HEALTHY, "GPUs: "),
        (LOST, None, {}, PROBLEM, "the driver has lost the GPU at 0000:2a:00.0: it fell off the bus [gpu_lost]"),
        (None, None, {"gpufabric_expect_gpus": 16}, PROBLEM, "[expected_gpus]"),
        (None, logbook("flap"), {}, PROBLEM, "[link_flapped]"),
        (None, logbook("flap"), {"node_health_fail_on": "none"}, HEALTHY, "Warnings: link_flapped"),
        (None, logbook("gpu"), {"gpufabric_waive": {"gpu_xid": "in repair"}}, HEALTHY, "GPUs: "),
        (None, TOO_OLD, {}, HEALTHY, "Warnings: environment_package_too_old"),
        (None, TOO_OLD, {"node_health_fail_on": "all"}, PROBLEM, "torch is too old"),
        (hung(), None, {"gpufabric_expect_gpus": 16}, UNKNOWN, "no answer in 2 s"),
        (hung(), logbook("gpu"), {}, PROBLEM, "[gpu_xid]"),
        ({"unknown": {"rdma": "reading it failed: hung"}}, None, {"gpufabric_expect_active_ports": 9}, UNKNOWN, "rdma"),
    ],
)
def test_what_is_a_problem_and_what_is_unknown(facts, seen, settings, code, words):
    found = health(facts, seen, **settings)
    assert (found["code"], words in found["message"]) == (code, True), found


def test_a_damaged_component_is_a_problem():
    receipt = {"digest": "a", "version": "1", "commits": {}, "broken": "env.sh is missing"}
    assert health(seen={"receipts": {"job_env": receipt}})["message"].startswith("job_env is damaged: env.sh")


def test_the_metrics():
    lines = "".join(metrics(health(LOST), 1000, 0.25)).splitlines()
    assert [line for line in lines if not line.startswith("#")] == [
        "gpufabric_health_status 1",
        'gpufabric_health_finding{id="gpu_lost",severity="error"} 1',
        "gpufabric_health_timestamp_seconds 1000",
        "gpufabric_health_duration_seconds 0.25",
    ]


def test_auto_has_it_only_once_it_is_configured():
    assert "node_health" not in planned(gpufabric_components="auto").decisions
    assert "node_health" in planned(gpufabric_components="auto", node_health_drain=True).decisions


def test_a_wrong_name_is_refused():
    assert "rail_lost" in text(planned(node_health_fail_on="rail_lots"))
