from ansible_collections.gpufabric.stack.plugins.module_utils._operations import outlook
from ansible_collections.gpufabric.stack.plugins.plugin_utils._model.effects import Effects
from ansible_collections.gpufabric.stack.plugins.plugin_utils._report.footprint import footprint, question_for


def test_only_what_the_node_lacks_would_change(tmp_path, monkeypatch):
    monkeypatch.setattr(outlook.PACKAGE_DB, "installed_versions", lambda: {"whole": "1", "damaged": "1"})
    monkeypatch.setattr(outlook.PACKAGE_DB, "lost_files", lambda names: {"damaged": "/usr/bin/lost"})
    same, other, new, unknown, link = (str(tmp_path / name) for name in ("same", "other", "new", "unknown", "link"))
    for name in ("same", "other", "unknown"):
        (tmp_path / name).write_text(name)
    (tmp_path / "link").symlink_to("old")
    evidence = {
        "packages": ["whole", "damaged", "missing"],
        "texts": dict.fromkeys([same, other, new], "same"),
        "files": [same, unknown],
        "links": {link: "new"},
        "daemons": {str(tmp_path / "pid"): "sshd"},
    }
    question = question_for(evidence, Effects(packages={"needless": same}), in_container=False)
    assert footprint(question, outlook.outlooks({"step": question}, None, 5)["step"], []) == {
        "packages": ["damaged", "missing"],
        "creates": [new],
        "changes": [other, link],
        "may_change": [unknown],
        "services": ["sshd"],
        "modules": [],
        "ports": [],
    }
