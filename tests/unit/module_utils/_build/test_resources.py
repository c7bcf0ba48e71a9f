import pytest
from ansible_collections.gpufabric.stack.plugins.module_utils._base.problem import Problem
from ansible_collections.gpufabric.stack.plugins.module_utils._base.sysroot import Sysroot
from ansible_collections.gpufabric.stack.plugins.module_utils._build.resources import job_count, require_disk


def test_jobs_follow_memory_and_a_full_disk_is_refused(tmp_path, monkeypatch):
    monkeypatch.setattr("os.sched_getaffinity", lambda pid: range(64))
    (tmp_path / "proc").mkdir()
    (tmp_path / "proc/meminfo").write_text(f"MemAvailable:   {41 << 20} kB\n")
    assert [job_count(need, Sysroot(str(tmp_path))) for need in (100, 4096, 100_000)] == [64, 10, 1]
    with pytest.raises(Problem, match="too little free disk"):
        require_disk(tmp_path, 1 << 40)
