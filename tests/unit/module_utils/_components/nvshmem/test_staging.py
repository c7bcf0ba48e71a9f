import os

import pytest
from ansible_collections.gpufabric.stack.plugins.module_utils._base.problem import Problem
from ansible_collections.gpufabric.stack.plugins.module_utils._base.release import publish
from ansible_collections.gpufabric.stack.plugins.module_utils._components.nvshmem import prefix as _nvshmem
from ansible_collections.gpufabric.stack.plugins.module_utils._runtime.context import Context
from support.host_faults import (
    put,
)


def stage_nvshmem(tmp_path, files):
    put(tmp_path / "copy", dict.fromkeys(files, ""))
    (tmp_path / "stage").mkdir()
    with pytest.raises(Problem) as raised:
        _nvshmem._stage(
            Context({}), {"type": "folder", "path": str(tmp_path / "copy"), "uid": None}, "3.4.5", tmp_path / "stage"
        )
    return raised.value.finding.id


@pytest.mark.parametrize(
    ("files", "refusal"), [(_nvshmem.REQUIRED[1:], "nvshmem_incomplete"), (_nvshmem.REQUIRED, "nvshmem_no_ibgda")]
)
def test_an_nvshmem_without_headers_or_ibgda_is_refused(tmp_path, files, refusal):
    assert stage_nvshmem(tmp_path, files) == refusal


def test_the_staged_nvshmem_gets_the_name_that_linkers_look_for(tmp_path):
    stage_nvshmem(tmp_path, _nvshmem.REQUIRED)
    assert os.readlink(tmp_path / "stage/tree/lib/libnvshmem_host.so") == _nvshmem.NVSHMEM_LIBRARY


def link_on_a_busy_node(prefix, environment):
    context = Context({"prefix": str(prefix), "environment": environment})
    context.read_busy = lambda: {"state": True, "reasons": ["a job"]}
    return _nvshmem.ensure_nvshmem(context, "3.4.5", "3.4.5", {}, reinstall=False)


@pytest.mark.parametrize("environment", [None, "vllm"])
def test_a_busy_node_may_get_a_first_link_but_a_lost_one_waits(tmp_path, environment):
    put(tmp_path / "nvshmem/staged", {"a": ""})
    publish(tmp_path / "nvshmem/staged", tmp_path / "nvshmem/3.4.5")
    assert link_on_a_busy_node(tmp_path, "vllm")["changed"]
    (tmp_path / "environments/vllm/nvshmem/current").unlink()
    with pytest.raises(Problem) as raised:
        link_on_a_busy_node(tmp_path, environment)
    assert raised.value.finding.id == "deferred"
