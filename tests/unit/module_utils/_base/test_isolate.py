import os
import signal

import pytest
from ansible_collections.gpufabric.stack.plugins.module_utils._base.isolate import IsolationError, isolated


def test_a_large_value_comes_back_from_another_process():
    pid, text = isolated(lambda: [os.getpid(), "é\n" * 200_000], timeout=30)
    assert pid != os.getpid()
    assert text == "é\n" * 200_000


@pytest.mark.parametrize(
    ("function", "timeout", "kind", "reason"),
    [
        (signal.pause, 0.1, "hung", "no answer in 0.1 s"),
        (os.abort, 30, "crashed", "signal 6"),
        (lambda: os._exit(3), 30, "crashed", "status 3"),
        (lambda: 1 / 0, 30, "failed", "division by zero"),
        (object, 30, "failed", "not JSON serializable"),
    ],
)
def test_no_answer_has_a_reason(function, timeout, kind, reason):
    with pytest.raises(IsolationError, match=reason) as caught:
        isolated(function, timeout=timeout)
    assert caught.value.kind == kind


def test_the_child_holds_none_of_our_files(tmp_path, capfd):
    with open(tmp_path / "ours", "w") as ours:
        assert isolated(lambda: os.path.exists(f"/proc/self/fd/{ours.fileno()}"), timeout=30) is False
    isolated(lambda: os.write(1, b"noise that would spoil a module's JSON"), timeout=30)
    assert capfd.readouterr().out == ""
