from ansible_collections.gpufabric.stack.plugins.module_utils._os_packages.apt import dpkg


def test_a_change_of_the_database_is_seen_by_the_next_question(tmp_path, monkeypatch):
    monkeypatch.setattr(dpkg, "DATABASE", tmp_path)
    for version in ("1.0", "1.1", "1.0"):
        (tmp_path / "status").write_text(f"Package: perftest\nStatus: install ok installed\nVersion: {version}\n")
        assert dpkg.installed_versions() == {"perftest": version}
