import os

import pytest
from ansible_collections.gpufabric.stack.plugins.module_utils._base.problem import Problem
from ansible_collections.gpufabric.stack.plugins.module_utils._uv.client import users_cache


def test_a_user_gets_a_private_folder_and_finds_it_again(tmp_path):
    cache = users_cache(str(tmp_path), None)
    assert (cache, cache.stat().st_mode & 0o777) == (tmp_path / f"uv-{os.geteuid()}", 0o700)
    (cache / "wheel").touch()
    assert (users_cache(str(tmp_path), None) / "wheel").exists()


def test_a_link_in_its_place_is_refused(tmp_path):
    (tmp_path / "elsewhere").mkdir()
    (tmp_path / f"uv-{os.geteuid()}").symlink_to("elsewhere")
    with pytest.raises(Problem) as refused:
        users_cache(str(tmp_path), None)
    assert refused.value.finding.id == "cache_untrusted"
