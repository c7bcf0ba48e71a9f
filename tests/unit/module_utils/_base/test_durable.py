import os
import signal

import pytest
from ansible_collections.gpufabric.stack.plugins.module_utils._base import durable as _durable


@pytest.mark.parametrize("can_exchange", [True, False])
def test_a_folder_is_replaced_and_is_never_missing_where_names_can_be_swapped(tmp_path, monkeypatch, can_exchange):
    for name in ("old", "new"):
        (tmp_path / name).mkdir()
        (tmp_path / name / "file").write_text(name)
    if can_exchange:
        monkeypatch.setattr(_durable.Path, "rename", lambda *paths: pytest.fail("it took two steps"))
    else:
        monkeypatch.setattr(_durable, "_exchange", lambda *paths: False)
    _durable.move_into_place(tmp_path / "new", tmp_path / "old")
    assert (os.listdir(tmp_path), (tmp_path / "old/file").read_text()) == (["old"], "new")


def test_scratch_space_of_a_killed_process_is_swept_and_that_of_a_live_one_is_not(tmp_path):
    if (child := os.fork()) == 0:
        try:
            with _durable.scratch(tmp_path) as folder:
                (folder / "partial").touch()
                os.kill(os.getpid(), signal.SIGKILL)
        finally:
            os._exit(1)
    os.waitpid(child, 0)
    assert len(os.listdir(tmp_path)) == 1
    with _durable.scratch(tmp_path) as live:
        (live / "partial").touch()
        _durable.sweep(tmp_path)
        assert list(tmp_path.iterdir()) == [live]
    assert os.listdir(tmp_path) == []
