import re
import subprocess
import sys
from pathlib import Path
from typing import get_args

import pytest
from ansible_collections.gpufabric.stack.plugins.module_utils._checks import registry
from ansible_collections.gpufabric.stack.plugins.module_utils._components import checks
from ansible_collections.gpufabric.stack.plugins.module_utils._gpu.records import ErrorKind
from ansible_collections.gpufabric.stack.plugins.module_utils._operations.catalogue import CATALOGUE
from ansible_collections.gpufabric.stack.plugins.plugin_utils._diagnosis.diagnose import FLEET_CHECKS
from support.finding_ids import PATTERNS, given_ids

ROOT = Path(__file__).parents[4]
PLUGINS = "ansible_collections.gpufabric.stack.plugins"


@pytest.fixture(scope="module")
def given():
    return given_ids(path.read_text() for folder in ("plugins", "src") for path in (ROOT / folder).rglob("*.py"))


def test_every_id_in_the_source_has_an_entry(given):
    assert sorted(set(given) - set(CATALOGUE)) == []
    assert set(PATTERNS["driver_{}"]) == set(get_args(ErrorKind))


def test_every_entry_can_be_given(given):
    checked = {entry.id for checklist in (*registry.CHECKLISTS, *checks.CHECKLISTS) for entry in checklist.entries}
    assert sorted(set(CATALOGUE) - {*given, *checked, *FLEET_CHECKS, "check_crashed"}) == []


@pytest.mark.parametrize(
    ("source", "ids"),
    [
        ('Finding("a" if x else "b", "error", "")', {"a", "b"}),
        ('class Bad:\n def __init__(self, why, name): Finding(name)\nBad("no", "a")\nBad("no", name="b")', {"a", "b"}),
        ('def f():\n name = "a"\n return FindingRecord(id=name)', {"a"}),
        ('x = {"id": "a", "severity": s, "summary": t}, ("b", "info", "text")', {"a", "b"}),
        ('X_IDS = {1: "a"}\nfinding_id = X_IDS.get(x, "b")', {"a", "b"}),
        ('Finding(f"new_{kind}")', {"new_{}"}),
    ],
)
def test_each_way_to_give_an_id_is_read(source, ids):
    assert set(given_ids([source])) == ids


def test_what_stops_a_step_cannot_be_waived(given):
    raised = {finding_id for finding_id, makers in given.items() if "Problem" in makers}
    assert "build_failed" in raised
    assert sorted(finding_id for finding_id in raised if CATALOGUE[finding_id].waivable) == []


def test_every_entry_says_what_it_means_and_what_to_do():
    for entry in CATALOGUE.values():
        assert re.fullmatch(r"[a-z][a-z0-9_]+", entry.id)
        assert entry.summary, entry.id
        assert entry.remedy.endswith("."), entry.id


def test_a_finding_hides_only_known_ones_and_never_itself_by_any_chain():
    def walk(finding_id, path):
        assert finding_id not in path
        for hidden in CATALOGUE[finding_id].hides:
            walk(hidden, [*path, finding_id])

    for finding_id in CATALOGUE:
        walk(finding_id, [])


def test_no_internal_module_ships_the_checks_or_the_catalogue():
    names = {path.stem for path in ROOT.glob("plugins/modules/internal/[a-z]*.py")}
    modules = [f"{PLUGINS}.modules.internal.{name}" for name in names - {"health_program"}]  # which installs them
    program = f"import sys, {', '.join(modules)}; print(*sys.modules)"
    answer = subprocess.check_output([sys.executable, "-Bc", program], cwd=ROOT / "collections", text=True)
    ours = [name for name in answer.split() if name.startswith(PLUGINS)]
    assert {f"{PLUGINS}.modules.internal.{name}" for name in ("observe", "verify")} <= set(ours)
    assert [name for name in ours if re.search(r"\._?(checks|findings|catalogue)\b", name)] == []
