"""One build for several nodes, each of which is a folder here."""

import contextlib
import json
import tarfile
from pathlib import Path

import pytest
from ansible import constants
from ansible_collections.gpufabric.stack.plugins.module_utils._base.problem import Problem
from ansible_collections.gpufabric.stack.plugins.module_utils._build.artifact import ensure_artifact
from ansible_collections.gpufabric.stack.plugins.module_utils._runtime.context import Context
from ansible_collections.gpufabric.stack.plugins.plugin_utils._actions.relay import Relay

NAME = f"demo-{'0' * 20}"


class FolderNode:
    reconnect_timeout = 0
    greeting = farewell = b""

    def __init__(self, root, name, patch):
        self.name, self.prefix, self.builds = name, root / name, 0
        self.archive = self.prefix / f"artifacts/{NAME}.tar"
        recipe = {
            "source": {"type": "controller", "path": str(root / "source"), "is_folder": True, "digest": ""},
            "patches": [str(root / patch)],
            "commands": [["cp", "word", "@WORK@/output"]],
            **{"extra_sources": {}, "env": {}, "tools": [], "edits": [], "packages": [], "requires": None},
            **{"keep_checkout": False, "memory_per_job_mb": 1, "disk_mb": 1},
        }
        host = {"name": name, "python": "", "uid": None, "programs": [], "values": {}, "jobs": 1, "timeout": 60}
        build = {"recipe": recipe, "inputs": {"source": "a"}, "host": {**host, "build_dir": f"{self.prefix}/build"}}
        task = {"name": NAME, "fresh": False, "store": None, "bundle": None, "bundled": None, "deliveries": []}
        self.relay = Relay(self, {**task, "path": str(self.archive), "log": "", "build": build})

    def artifact(self, request):
        self.builds += request["state"] == "started"
        context = Context({"prefix": str(self.prefix), "manage_system": False, "allow_busy": True})
        return ensure_artifact(context, json.loads(json.dumps(request)))

    def upload(self, file):
        return str(file)

    def download(self, remote, file):
        file.write_bytes(self.greeting + Path(remote).read_bytes() + self.farewell)


@pytest.fixture
def root(tmp_path, monkeypatch):
    monkeypatch.setattr(constants, "DEFAULT_LOCAL_TMP", str(tmp_path / "controller"))
    (tmp_path / "source").mkdir()
    (tmp_path / "source/word").write_text("old\n")
    for name, found in (("good", "old"), ("bad", "other")):
        (tmp_path / name).write_text(f"--- a/word\n+++ b/word\n@@ -1 +1 @@\n-{found}\n+new\n")
    return tmp_path


def test_one_node_builds_with_the_patches_and_the_other_is_sent_the_result(root):
    builder, other = (FolderNode(root, name, "good") for name in ("gpu01", "gpu02"))
    builder.relay.supply(elected=True, for_others=True)
    assert other.relay.held() is None
    other.relay.obtain()
    assert (builder.builds, other.builds, other.relay.changed) == (1, 0, True)
    assert other.relay.held() == builder.relay.held()
    assert other.relay.held()["inputs"] == {"source": "a"}
    with tarfile.open(other.archive) as archive:
        assert [archive.extractfile(member).read() for member in archive if member.isfile()] == [b"new\n"]


@pytest.mark.parametrize("patch", ["good", "bad"])
def test_a_build_that_was_started_early_is_not_made_again(root, patch):
    builder, other = (FolderNode(root, name, patch) for name in ("gpu01", "gpu02"))
    since = builder.relay.start()
    for step in (lambda: builder.relay.collect(since, for_others=True), other.relay.obtain):
        with pytest.raises(Problem, match="does not apply") if patch == "bad" else contextlib.nullcontext():
            step()
    assert other.relay.start() is None
    assert (builder.builds, other.builds, bool(other.relay.held())) == (1, 0, patch == "good")


def test_a_failure_that_any_node_would_have_is_not_tried_again(root):
    nodes = [FolderNode(root, name, "bad") for name in ("gpu01", "gpu02")]
    for node in nodes:
        with pytest.raises(Problem, match="the patch bad does not apply"):
            node.relay.obtain()
    assert [node.builds for node in nodes] == [1, 0]


def test_a_shell_that_greets_at_login_costs_no_second_build(root):
    builder, other = (FolderNode(root, name, "good") for name in ("gpu01", "gpu02"))
    builder.greeting = b"Welcome\n"
    builder.relay.supply(elected=True, for_others=True)
    other.relay.obtain()
    assert (builder.builds, other.builds) == (1, 0)
    assert other.archive.read_bytes() == builder.archive.read_bytes()


def test_a_shell_that_prints_after_the_file_is_named(root):
    builder = FolderNode(root, "gpu01", "good")
    builder.farewell = b"Bye\n"
    with pytest.raises(Problem) as caught:
        builder.relay.supply(elected=True, for_others=True)
    assert caught.value.finding.id == "artifact_damaged"
    assert "login user's shell" in caught.value.finding.remedy
