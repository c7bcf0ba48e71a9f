"""A node compiles its imports in each run, and so does a controller that cannot keep bytecode."""

import subprocess
import sys
from pathlib import Path

import pytest

PLUGINS = "ansible_collections.gpufabric.stack.plugins"
CONVERGED = [f"action.internal.{name}" for name in ("guard", "observe", "plan", "verify", "report", "conclude")]


@pytest.mark.parametrize(
    ("starts", "needless"),
    [
        (["plugin_utils._report.phases"], ["_components."]),
        (CONVERGED, ["prove.conductor", "_explain.", "apt.install", "_probes.peers"]),
        (["module_utils._operations.observe.node"], ["_runtime.context", "_gpu.cuda", "aiter.state"]),
        (
            ["module_utils._operations.verify"],
            ["_runtime.context", "_runtime.container", "_operations.outlook", "_build.", "_facts.records"],
        ),
    ],
    ids=["the callback", "the actions", "observe", "verify"],
)
def test_a_converged_run_does_not_import_what_only_other_runs_need(starts, needless):
    program = f"import sys, {', '.join(f'{PLUGINS}.{name}' for name in starts)}; print(*sys.modules)"
    collections = Path(__file__).resolve().parents[2] / "collections"
    loaded = subprocess.check_output([sys.executable, "-c", program], cwd=collections, text=True).split()
    assert [name for name in loaded if any(part in name for part in needless)] == []
