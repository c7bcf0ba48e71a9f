"""A node can judge itself: on a bare Python 3.8, it finds what the controller finds."""

import json
import os
import subprocess
import sys
from pathlib import Path

import pytest
from ansible_collections.gpufabric.stack.plugins.module_utils._checks import registry
from ansible_collections.gpufabric.stack.plugins.module_utils._checks.findings import gpus
from ansible_collections.gpufabric.stack.plugins.module_utils._components import checks
from ansible_collections.gpufabric.stack.plugins.module_utils._operations.diagnose import diagnose_node
from support.gpu_diagnosis import CASES_VARIABLE
from support.lab.environments import NODE_PYTHON, python_home

ROOT = Path(__file__).parents[2]
CHECKED = {entry.id for checklist in (*registry.CHECKLISTS, *checks.CHECKLISTS) for entry in checklist.entries}
UNITS = ("_checks", "test_checks.py", "test_job_env.py")
ON_THE_NODE = """
import importlib.util, json, sys
assert not any(map(importlib.util.find_spec, ("ansible", "packaging", "yaml")))
sys.path.insert(0, sys.argv[1])
from plugins.module_utils._operations.diagnose import diagnose_node
print(json.dumps([sys.version, [diagnose_node(*arguments) for arguments in json.load(sys.stdin)]]))
"""


def ids(diagnosis):
    return {finding["id"] for part in ("findings", "hidden", "waived") for finding in diagnosis[part]}


@pytest.fixture(scope="module")
def cases(tmp_path_factory):
    """Every node that the tests of the checks have the controller judge."""
    path = tmp_path_factory.mktemp("cases") / "cases.jsonl"
    units = [path for pattern in UNITS for path in ROOT.glob(f"tests/unit/**/{pattern}")]
    argv = [sys.executable, "-m", "pytest", "-q", "-p", "no:cacheprovider", *units]
    env = {name: value for name, value in os.environ.items() if not name.startswith("PYTEST_")}
    subprocess.run(argv, cwd=ROOT, env={**env, CASES_VARIABLE: str(path)}, check=True)
    return [json.loads(line) for line in path.read_text().splitlines()]


@pytest.fixture(scope="module")
def on_the_node(cases):
    argv = [python_home(NODE_PYTHON) / "bin/python", "-BISc", ON_THE_NODE, ROOT]
    version, diagnoses = json.loads(
        subprocess.check_output(argv, input=json.dumps([c["given"] for c in cases]), text=True)
    )
    assert version.startswith("3.8.")
    return diagnoses


def test_python_3_8_finds_the_same_as_the_controllers_python(cases, on_the_node):
    assert on_the_node == [diagnose_node(*case["given"]) for case in cases]
    found = set().union(*map(ids, on_the_node))
    assert sorted(CHECKED - found) == []
    assert "check_crashed" not in found


def test_the_node_finds_what_the_report_has_apart_from_the_plan_and_the_fleet(cases, on_the_node):
    own = CHECKED | set(gpus.ENTRIES)
    for case, diagnosis in zip(cases, on_the_node, strict=True):
        reported = case["reported"]
        assert ids(diagnosis) == ids(reported) & own
        if ids(reported) <= own:
            assert diagnosis == reported
    assert all(any(diagnosis[part] for diagnosis in on_the_node) for part in ("hidden", "waived"))
