import json
import os
import sys
from pathlib import Path

import pytest
from ansible_collections.gpufabric.stack.plugins.module_utils._base.problem import Problem
from ansible_collections.gpufabric.stack.plugins.module_utils._base.release import damage, publish
from ansible_collections.gpufabric.stack.plugins.module_utils._components.aiter.jit import JitFolder, warmup_record
from ansible_collections.gpufabric.stack.plugins.module_utils._components.aiter.kernels import ensure_kernels
from ansible_collections.gpufabric.stack.plugins.module_utils._runtime.context import Context

LOCKS = ["build/lock_module_a", "build/module_a/build/.ninja_lock", "build/module_a/build/lock"]


def touch(folder, *names):
    for name in names:
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).touch()


@pytest.fixture
def jit(tmp_path, monkeypatch):
    """A release with one prebuilt kernel and one that a job compiled."""
    monkeypatch.delenv("AITER_JIT_DIR", raising=False)
    monkeypatch.setattr(JitFolder, "_others_may_use_it", lambda self: False)
    monkeypatch.setattr(JitFolder, "_processes", lambda self: [Path("/proc/self")])
    touch(tmp_path / "stage/aiter/jit", "core.py", "module_shipped.so")
    publish(tmp_path / "stage", tmp_path / "release")
    touch(tmp_path / "release/aiter/jit", "module_a.so", "build/module_a/a.o")
    return tmp_path / "release/aiter/jit"


def ensure(jit, torch="2.9", clear=False, folders=(), warmup=None, check=False):
    context = Context({"prefix": str(jit.parents[2] / "prefix"), "allow_busy": True}, check)
    kernels = {"package": str(jit.parent), "folders": folders, "built_for": {"torch": torch}, "clear": clear}
    return ensure_kernels(context, kernels, warmup)["changed"]


@pytest.mark.parametrize("cause", [{"torch": "2.10"}, {"clear": True}])
def test_kernels_stay_until_they_are_stale_or_unwanted(jit, cause):
    ensure(jit)
    assert not ensure(jit)
    assert ensure(jit, check=True, **cause)
    assert (jit / "module_a.so").exists()
    assert ensure(jit, **cause)
    assert [path.name for path in jit.rglob("*.*o")] == ["module_shipped.so"]
    assert damage(jit.parents[1]) is None


def test_a_folder_outside_is_stale_if_it_is_older_than_aiter(jit, tmp_path):
    touch(tmp_path, "old/module_a.so", "new/module_a.so")
    os.utime(tmp_path / "old/module_a.so", (0, 0))
    ensure(jit, folders=[str(tmp_path / name) for name in ("old", "new", "absent")])
    assert list(tmp_path.glob("*/*.so")) == [tmp_path / "new/module_a.so"]


def test_locks_go_only_when_their_holder_has(jit):
    touch(jit, *LOCKS, "build/lock_module_a.steal")
    with (jit / LOCKS[0]).open():
        ensure(jit)
        with pytest.raises(Problem, match="waits"):
            ensure(jit, clear=True)
    assert all((jit / name).exists() for name in LOCKS)
    assert ensure(jit)
    assert not any((jit / name).exists() for name in LOCKS)
    assert (jit / "module_a.so").exists()
    assert (jit / "build/lock_module_a.steal").exists()


def test_locks_whose_holder_may_be_elsewhere_go_only_on_request(jit, monkeypatch):
    monkeypatch.setattr(JitFolder, "_others_may_use_it", lambda self: True)
    touch(jit, LOCKS[0])
    ensure(jit)
    assert (jit / LOCKS[0]).exists()
    ensure(jit, clear=True)
    assert not (jit / LOCKS[0]).exists()


def test_a_failed_warm_up_is_recorded_and_not_repeated(jit, tmp_path):
    (tmp_path / "warm.py").write_text("raise SystemExit('no kernel')")
    warmup = {"key": "k", "script": str(tmp_path / "warm.py"), "python": sys.executable, "uid": None}
    warmup.update(env={}, timeout=60, again=False)
    assert ensure(jit, warmup=warmup)
    assert json.loads(warmup_record(str(tmp_path / "prefix")).read_text()) == {
        "format": 1,
        "key": "k",
        "error": "no kernel",
    }
    assert not ensure(jit, warmup=warmup)
