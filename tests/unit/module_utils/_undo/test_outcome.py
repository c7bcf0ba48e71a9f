import pytest
from ansible_collections.gpufabric.stack.plugins.module_utils._base.problem import Problem
from ansible_collections.gpufabric.stack.plugins.module_utils._runtime.context import Context
from ansible_collections.gpufabric.stack.plugins.module_utils._undo.outcome import Outcome


@pytest.mark.parametrize(("check_mode", "state"), [(True, "pending"), (False, "applied")])
def test_a_file_counts_once_and_goes_only_in_a_real_run(tmp_path, check_mode, state):
    file, outcome = tmp_path / "file", Outcome(Context({}, check_mode))
    file.touch()
    outcome.discard(file, file, tmp_path / "missing")
    outcome.settle("deepep", "applied", "removed", None)
    assert (outcome.count, file.exists(), outcome.components["deepep"]["state"]) == (1, check_mode, state)


def test_tidying_keeps_a_folder_that_holds_anything(tmp_path):
    (tmp_path / "empty").mkdir()
    (tmp_path / "used/theirs").mkdir(parents=True)
    Outcome(Context({})).tidy(tmp_path / "empty", tmp_path / "used")
    assert [path.name for path in tmp_path.iterdir()] == ["used"]


@pytest.mark.parametrize(("finding", "state"), [("deferred", "deferred"), ("file_error", "failed")])
def test_a_busy_node_is_deferred_and_has_not_failed(finding, state):
    outcome = Outcome(Context({}))
    outcome.fail("deepep", Problem(finding, "it cannot go"), "1.0")
    assert (outcome.components["deepep"]["state"], [found["id"] for found in outcome.findings]) == (state, [finding])
