from ansible_collections.gpufabric.stack.plugins.module_utils._base.trees import digest_of
from ansible_collections.gpufabric.stack.plugins.module_utils._build.patches import apply_patch
from ansible_collections.gpufabric.stack.plugins.module_utils._fetch.sources import fetch_tree
from ansible_collections.gpufabric.stack.plugins.module_utils._runtime.context import Context
from support.lab.projects import Project


def test_a_mirror_and_a_folder_on_the_node_give_the_same_tree(tmp_path):
    project = Project("pplx", tmp_path)
    context = Context({"mirrors": {"file:///nowhere/": f"{tmp_path.as_uri()}/"}})
    fetch_tree(context, {"type": "git", "url": "file:///nowhere/pplx.git", "commit": project.commit}, tmp_path / "a")
    (project.checkout / "build").mkdir()
    (project.checkout / "build/stale.o").touch()
    fetch_tree(context, {"type": "path", "path": str(project.checkout), "is_folder": True}, tmp_path / "b")
    assert digest_of(tmp_path / "a") == digest_of(tmp_path / "b") == digest_of(project.checkout)
    assert not (tmp_path / "b/build").exists()


def test_a_git_that_converts_line_ends_changes_no_source(tmp_path, monkeypatch):
    project = Project("pplx", tmp_path)
    (tmp_path / "gitconfig").write_text("[core]\nautocrlf = true\n[apply]\nwhitespace = error\n")
    monkeypatch.setenv("GIT_CONFIG_GLOBAL", str(tmp_path / "gitconfig"))
    source = {"type": "git", "url": f"{tmp_path.as_uri()}/pplx.git", "commit": project.commit}
    fetch_tree(Context({}), source, tmp_path / "a")
    assert digest_of(tmp_path / "a") == digest_of(project.checkout)
    apply_patch(tmp_path / "a", "new", "--- /dev/null\n+++ b/new.sh\n@@ -0,0 +1 @@\n+true \n")
    assert (tmp_path / "a/new.sh").read_bytes() == b"true \n"
