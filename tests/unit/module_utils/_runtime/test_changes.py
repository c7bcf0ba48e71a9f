from ansible_collections.gpufabric.stack.plugins.module_utils._runtime.changes import Changes
from ansible_collections.gpufabric.stack.plugins.module_utils._runtime.context import Context


def write(path, text, mode=0o644, check_mode=False):
    changes = Changes(Context({}, check_mode))
    changes.write(path, text, mode)
    return changes.result()


def test_check_mode_gives_the_real_runs_diff_and_writes_nothing(tmp_path):
    path = tmp_path / "new/file"
    preview = write(path, "text\n", check_mode=True)
    assert [(diff["before"], diff["after"]) for diff in preview["diff"]] == [("", "text\n")]
    assert not path.parent.exists()
    assert write(path, "text\n") == preview
    assert path.read_text() == "text\n"


def test_a_file_changes_only_when_its_text_or_mode_differs(tmp_path):
    path = tmp_path / "file"
    wanted = [("a", 0o644), ("a", 0o644), ("a", 0o600), ("b", 0o600), (None, 0o600), (None, 0o600)]
    assert [write(path, *each)["changed"] for each in wanted] == [True, False, True, True, True, False]
    assert not path.exists()
