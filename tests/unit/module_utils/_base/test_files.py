from ansible_collections.gpufabric.stack.plugins.module_utils._base.files import why_untrusted


def test_a_prefix_that_others_can_write_is_untrusted(tmp_path):
    assert why_untrusted(str(tmp_path / "a/prefix")) is None
    (tmp_path / "a").mkdir()
    (tmp_path / "a").chmod(0o777)
    assert why_untrusted(str(tmp_path / "a/prefix")) == f"{tmp_path}/a is writable by other users"
