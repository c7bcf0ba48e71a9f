import os
from types import SimpleNamespace

import pytest
from ansible_collections.gpufabric.stack.plugins.module_utils._base.mounts import require_exec
from ansible_collections.gpufabric.stack.plugins.module_utils._base.problem import Problem
from ansible_collections.gpufabric.stack.plugins.module_utils._runtime.context import Context
from ansible_collections.gpufabric.stack.plugins.module_utils._uv.client import Uv, uv_wheel


def test_a_prefix_that_is_mounted_noexec_is_named_before_uv_is_fetched(tmp_path, monkeypatch):
    require_exec(tmp_path)
    monkeypatch.setattr(os, "statvfs", lambda path: SimpleNamespace(f_flag=os.ST_NOEXEC | os.ST_NOSUID))
    with pytest.raises(Problem, match=f"nothing in {tmp_path} can run or load") as caught:
        Uv(Context({"prefix": str(tmp_path), "index_url": str(tmp_path)}), uv_wheel("1.0"), None)
    assert caught.value.finding.id == "folder_noexec"
    assert caught.value.finding.remedy.startswith("Set gpufabric_prefix")
