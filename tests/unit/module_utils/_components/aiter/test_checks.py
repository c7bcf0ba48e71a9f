from dataclasses import replace

from ansible_collections.gpufabric.stack.plugins.module_utils._components.aiter.jit import JitFolder
from support.gpu_diagnosis import diagnose, evidence
from support.gpu_faults import (
    AMD,
    read,
)
from support.lab.machine import Gpu


def aiter(jit=None):
    return {"aiter": {"installed": {"folder": "/src/aiter", "genuine": True}, "jit": jit or {}}}


def test_an_arch_that_aiter_does_not_know():
    facts = read(replace(AMD, gpus=(Gpu("AMD Instinct MI100", "gfx908", "0000:18:00.0"),)))
    assert "gfx908" in evidence(diagnose(facts, seen=aiter()))["aiter_arch_unknown"]
    assert evidence(diagnose(facts)) == {}


def test_a_killed_build_left_its_locks(tmp_path, monkeypatch):
    monkeypatch.setattr(JitFolder, "_others_may_use_it", lambda _folder: False)
    monkeypatch.setattr(JitFolder, "_processes", lambda _folder: [])
    (tmp_path / "jit/build").mkdir(parents=True)
    (tmp_path / "jit/build/lock_module_moe").touch()
    seen = aiter({"/jit": JitFolder(str(tmp_path / "jit"), str(tmp_path)).describe()})
    assert "/jit/build/lock_module_moe" in evidence(diagnose(read(AMD), seen=seen))["aiter_locks_stale"]
