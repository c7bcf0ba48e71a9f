import subprocess

import pytest
from ansible_collections.gpufabric.stack.plugins.module_utils._components.job_env.scripts import (
    environment_text,
    prolog_text,
)


def sourced(home, variables, paths=None, **inherited):
    (home / "env.sh").write_text(environment_text(variables, paths or {}))
    (home / "prolog").write_text(prolog_text(str(home / "env.sh"), [*variables, *(paths or {})]))
    env = {"HOME": str(home), "PATH": "/usr/bin:/bin", **inherited}
    output = subprocess.run(["sh", "-eu", home / "prolog"], env=env, capture_output=True, text=True, check=True).stdout
    return dict(line.partition(" ")[2].split("=", 1) for line in output.splitlines() if line.startswith("export "))


def test_the_users_values_win_but_another_nodes_do_not(tmp_path):
    ours = {"CUDA_HOME": "/a b/$(x)'", "NCCL_IB_HCA": "=mlx5_1:1", "NCCL_IB_GID_INDEX": None}
    assert sourced(tmp_path, ours)["CUDA_HOME"] == "/a b/$(x)'"
    assert sourced(tmp_path, ours, CUDA_HOME="/mine")["CUDA_HOME"] == "/mine"
    here = sourced(tmp_path, ours, **sourced(tmp_path, {"NCCL_IB_HCA": "=mlx5_7:1", "NCCL_IB_GID_INDEX": "5"}))
    assert (here["NCCL_IB_HCA"], "NCCL_IB_GID_INDEX" in here) == ("=mlx5_1:1", False)
    (tmp_path / ".nccl.conf").write_text("NCCL_IB_HCA=mlx5\r\n")
    assert "NCCL_IB_HCA" not in sourced(tmp_path, ours)


@pytest.mark.parametrize(("before", "after"), [("", "/ours"), ("/mine", "/mine:/ours"), ("/ours:/mine", "/ours:/mine")])
def test_a_path_is_added_once_and_never_the_current_folder(tmp_path, before, after):
    assert sourced(tmp_path, {}, {"SEARCH": ["/ours"]}, SEARCH=before)["SEARCH"] == after
