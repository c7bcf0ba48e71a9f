import os
import pwd

import pytest
from ansible_collections.gpufabric.stack.plugins.module_utils._base import as_user as _as_user
from ansible_collections.gpufabric.stack.plugins.module_utils._base.as_user import as_user
from ansible_collections.gpufabric.stack.plugins.module_utils._base.process import NOBODY, run


@pytest.mark.skipif(os.geteuid() != 0, reason="only root can become another user")
def test_a_program_of_another_user_gets_that_users_folders(monkeypatch):
    monkeypatch.setenv("XDG_CACHE_HOME", "/root/.cache")
    account, show = pwd.getpwuid(NOBODY), ["printenv", "HOME", "USER", "XDG_CACHE_HOME"]
    assert run(show, uid=NOBODY).stdout.split() == [account.pw_dir, account.pw_name]
    assert as_user(NOBODY, lambda: run(show).stdout).split() == [account.pw_dir, account.pw_name]
    assert os.environ["XDG_CACHE_HOME"] == "/root/.cache"


def test_a_folder_changes_hands_after_all_that_is_in_it(tmp_path, monkeypatch):
    (tmp_path / "a/b").mkdir(parents=True)
    (tmp_path / "a/b/link").symlink_to("/usr")
    given = []
    monkeypatch.setattr(_as_user, "hand_over", lambda path, uid: given.append(path))
    _as_user.hand_over_tree(tmp_path, 1001)
    assert given == [tmp_path / name for name in ("a/b/link", "a/b", "a", "")]
