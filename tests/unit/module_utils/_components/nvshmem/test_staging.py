import os

import pytest
from ansible_collections.gpufabric.stack.plugins.module_utils._base.problem import Problem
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
