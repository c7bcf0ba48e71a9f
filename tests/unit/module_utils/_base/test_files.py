import os

import pytest
from ansible_collections.gpufabric.stack.plugins.module_utils._base.files import why_untrusted


def test_a_prefix_that_others_can_write_is_untrusted(tmp_path):
    assert why_untrusted(str(tmp_path / "a/prefix")) is None
    (tmp_path / "a").mkdir()
    (tmp_path / "a").chmod(0o777)
    assert why_untrusted(str(tmp_path / "a/prefix")) == f"{tmp_path}/a is writable by other users"


@pytest.mark.skipif(os.geteuid() != 0, reason="only root can give a link away")
def test_a_users_link_to_roots_folder_is_not_trusted(tmp_path):
    (tmp_path / "link").symlink_to("/usr")
    assert why_untrusted(f"{tmp_path}/link/new") is None
    os.lchown(tmp_path / "link", 1001, -1)
    assert why_untrusted(f"{tmp_path}/link/new") == f"{tmp_path}/link belongs to uid 1001"
