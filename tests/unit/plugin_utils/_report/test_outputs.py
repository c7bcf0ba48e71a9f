import copy
import json
import re
import subprocess
import sys
from pathlib import Path
from xml.etree import ElementTree

import pytest
from ansible_collections.gpufabric.stack.plugins.module_utils._base.finding import SEVERITIES, STATUSES
from ansible_collections.gpufabric.stack.plugins.plugin_utils._report.outputs import prometheus
from ansible_collections.gpufabric.stack.plugins.plugin_utils._report.outputs.registry import FILE_NAMES, RENDERERS
from ansible_collections.gpufabric.stack.plugins.plugin_utils._report.stored import checked
from jsonschema import Draft202012Validator
from prometheus_client.parser import text_string_to_metric_families
from support.fleet import inspection, observation
from support.reports import HOSTILE, LOST_GPU, built, hostile, node, troubled

ROOT = Path(__file__).parents[4]
SCHEMA = json.loads((ROOT / "docs/report.schema.json").read_text())
SPELLED = HOSTILE + "\\x00\\x1b[2J\n\\ud800\\uffff\\u202e"


@pytest.fixture(scope="module")
def fleet():
    return troubled(6)


def metrics(report):
    text = RENDERERS["prometheus"](report).encode().decode()
    samples = [sample for family in text_string_to_metric_families(text) for sample in family.samples]
    values = {(sample.name.removeprefix("gpufabric_"), *sample.labels.values()): sample.value for sample in samples}
    assert len(values) == len(samples)
    return values


def junit(report):
    root = ElementTree.fromstring(RENDERERS["junit"](report).encode())
    return root, {case.get("name"): case[0] for case in root.iter("testcase")}


def with_host(report, name, **values):
    return {**report, "hosts": {**report["hosts"], name: {**report["hosts"][name], **values}}}


@pytest.mark.parametrize("mode", ["apply", "check", "verify", "early"])
def test_what_a_run_writes_fits_the_schema_and_renders(mode):
    nodes = {"a": observation(), "b": node(LOST_GPU), "c": node({"driver.version": "570.1"}), "d": node()}
    report = built({**nodes, "e": inspection({}, ["garbled"])}, mode)
    Draft202012Validator(SCHEMA).validate(report)
    assert metrics(report)["report_ok",] == 0
    assert junit(report)[1]["the run is ok"].tag == "failure"
    assert ("The run has not finished" in RENDERERS["html"](report)) == (mode == "early")


def test_the_schema_admits_added_keys_and_refuses_wrong_ones(fleet):
    Draft202012Validator.check_schema(SCHEMA)
    valid = Draft202012Validator(SCHEMA).is_valid
    assert valid({**with_host(fleet, "gpu1", added=1), "added": 1})
    assert not valid(with_host(fleet, "gpu1", status="fine"))
    assert not valid(with_host(fleet, "gpu1", waived=fleet["hosts"]["gpu2"]["findings"]))
    assert tuple(SCHEMA["$defs"]["status"]["enum"]) == STATUSES
    assert tuple(SCHEMA["$defs"]["finding"]["properties"]["severity"]["enum"]) == SEVERITIES


def test_optional_keys_may_be_null_or_absent(fleet):
    nulls = dict.fromkeys(("drift", "changes", "fabric", "scope"))
    null = {**with_host(fleet, "gpu2", hidden=None, waived=None), **nulls}
    absent = {key: value for key, value in null.items() if key not in nulls}
    assert all(render(null) == render(absent) for render in RENDERERS.values())
    assert RENDERERS.keys() == FILE_NAMES.keys()


def test_a_run_without_nodes_is_not_green():
    assert junit(built({}))[0].get("failures") == "1"
    assert "Not OK" in RENDERERS["html"](built({}))


@pytest.mark.parametrize("junk", [None, "text", -1, 10**400, float("nan"), [[]], {"a": 1}], ids=lambda j: str(j)[:8])
def test_garbled_facts_and_probes_spoil_no_output(fleet, junk):
    paths = ["facts", "peer_access", "peer_access.pairs", "facts.gpus.0.name", "facts.rdma.ports", "facts.os.id"]
    paths += [f"facts.{key}" for key in ("gpus", "driver", "toolkit", "python", "unknown")]
    paths += [f"peer_access.pairs.0.{key}" for key in ("source", "link", "status", "gb_per_s")]
    sound = {**fleet["hosts"]["gpu1"], "peer_access": {"pairs": fleet["hosts"]["gpu1"]["peer_access"]["pairs"][:2]}}
    hosts = {}
    for path in paths:
        holder = hosts[path] = copy.deepcopy(sound)
        *parents, last = path.split(".")
        for parent in parents:
            holder = holder[int(parent) if parent.isdigit() else parent]
        holder[last] = junk
    report = checked({**fleet, "hosts": {**hosts, "sound": sound}, "fabric": None})
    assert "2 of 2 pairs proven" in RENDERERS["html"](report)
    assert metrics(report)["node_gpus", "sound"] == 8
    assert len(junit(report)[1]) == len(paths) + 2


def test_metrics(fleet):
    values = metrics(fleet)
    expected = {
        ("report_timestamp_seconds",): 1767225600,
        ("report_whole_fleet",): 0,
        ("nodes", "deferred"): 0,
        ("nodes", "degraded"): 2,
        ("node_status", "gpu5", "unreachable"): 1,
        ("node_finding", "gpu2", "gpu_lost", "error"): 1,
        ("node_waived_findings", "gpu6"): 1,
        ("node_proven_gpu_pairs", "gpu3"): 55,
        ("node_faulty_gpu_pairs", "gpu3"): 1,
        ("drift_odd_nodes", "driver"): 1,
        ("fabric_rail_bytes_per_second", "gpu3", "1"): 11.5e9,
    }
    assert {key: values[key] for key in expected} == expected
    assert [key[1:] for key, value in values.items() if key[0] == "fabric_rail_ok" and not value] == [("gpu3", "1")]


def test_what_could_not_be_read_is_not_zero(fleet):
    facts = {**fleet["hosts"]["gpu1"]["facts"], "gpus": [], "unknown": {"gpus": "hung", "rdma": "hung"}}
    values = metrics(with_host(fleet, "gpu1", facts=facts))
    read = {key[1] for key in values if key[0] in ("node_gpus", "node_active_rdma_ports")}
    assert read == {"gpu2", "gpu3", "gpu4", "gpu6"}


def test_a_node_cannot_flood_prometheus(fleet):
    findings = [{**fleet["hosts"]["gpu2"]["findings"][0], "id": f"{n // 2}" + "x" * 999} for n in range(500)]
    values = metrics(with_host(fleet, "gpu1", findings=findings))
    assert [len(key[2]) for key in values if key[:2] == ("node_finding", "gpu1")] == [64] * 10
    assert values["node_findings", "gpu1", "error"] == 500


def test_the_docs_list_every_metric():
    section = (ROOT / "docs/reference/report.md").read_text().split("## Prometheus")[1].split("## JUnit")[0]
    assert re.findall(r"^\| `(\w+)` \|", section, re.MULTILINE) == list(prometheus.METRICS)


def test_junit_has_a_test_for_each_node(fleet):
    root, cases = junit(with_host(fleet, "gpu1", status="deferred"))
    assert root.attrib == {"tests": "7", "failures": "2", "errors": "1", "skipped": "1"}
    assert [cases[name].tag for name in ("gpu1", "gpu2", "gpu3", "gpu5")] == [
        "skipped",
        "failure",
        "system-out",
        "error",
    ]
    assert "evidence: it has fallen off the bus" in cases["gpu2"].text


def test_junit_follows_fail_on():
    nodes = {"a": observation(gpufabric_components="rdma")}
    assert [junit(built(nodes, fail_on=words))[0].get("failures") for words in ([], ["degraded"])] == ["0", "1"]


def test_markup_and_control_characters_stay_text():
    report = hostile()
    assert metrics(report)["node_status", SPELLED, "degraded"] == 1
    assert SPELLED in junit(report)[1][SPELLED].text
    assert b"<img" not in RENDERERS["html"](report).encode()


def test_the_outputs_need_no_ansible():
    code = "import sys, plugins.plugin_utils._report.outputs.registry; sys.exit('ansible' in sys.modules)"
    assert subprocess.run([sys.executable, "-B", "-c", code], cwd=ROOT, check=False).returncode == 0
