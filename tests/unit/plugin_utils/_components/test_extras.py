import os
from pathlib import Path

import pytest
import yaml
from ansible_collections.gpufabric.stack.plugins.module_utils._base.problem import Problem
from ansible_collections.gpufabric.stack.plugins.module_utils._base.process import Completed
from ansible_collections.gpufabric.stack.plugins.module_utils._components.extras import places
from ansible_collections.gpufabric.stack.plugins.module_utils._runtime.context import Context
from ansible_collections.gpufabric.stack.plugins.module_utils._uv import client as _uv
from ansible_collections.gpufabric.stack.plugins.plugin_utils._config.settings import resolve, specification
from ansible_collections.gpufabric.stack.plugins.plugin_utils._planning.planner import plan_fleet
from ansible_collections.gpufabric.stack.plugins.plugin_utils._store.resolver import Resolver
from support.fleet import observation, plan, problems, receipts, text
from support.lab.projects import Project

EXAMPLE = Path(__file__).parents[4] / "inventories/examples/sglang-rocm/group_vars/gpu_nodes.yml"
ONLY = {"gpufabric_components": "extras"}
FILE = {"url": "https://example.org/a", "dest": "/a"}
FAILED = {"failure": {"id": "python_install_failed", "summary": "it failed", "evidence": "no such version"}}


def replanned(state, optional=True, applying=True, facts=None):
    wanted = {**ONLY, "extras_pip": [{"requirement": "a", "optional": optional}]}
    first = plan(**wanted)
    key = first.decisions["extras"].step.inputs["packages"][0]["key"]
    seen = {"receipts": receipts(first), "extras": {"items": {key: state}}}
    return plan_fleet({"n": observation(facts, seen, **wanted)}, applying)["n"]


@pytest.mark.parametrize(
    ("state", "options", "expected", "warned"),
    [
        ({"fault": None}, {}, "current", False),
        ({"fault": "a is missing"}, {}, "pending", False),
        (FAILED, {}, "pending", True),
        (FAILED, {"applying": False}, "current", True),
        (FAILED, {"facts": {"busy.state": True}}, "current", True),
        (FAILED, {"applying": False, "optional": False}, "pending", False),
    ],
)
def test_only_an_optional_failure_is_settled(state, options, expected, warned):
    planned = replanned(state, **options)
    assert planned.decisions["extras"].state == expected
    assert (problems(planned).get("optional_extra_failed") == "warning") == warned


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({}, "none is configured"),
        ({"extras_pip": ["Torch==2.1"]}, "never change torch"),
        ({"extras_pip": ["--index-url=x"]}, "takes a name"),
        ({"extras_pip": [{"requirement": "a", "optinal": True}]}, "optinal"),
        ({"extras_git": [{"repo": "/a"}]}, "revision"),
        ({"extras_git": [{"repo": "/a", "revision": 1.1}]}, "in quotes"),
        ({"extras_files": [FILE]}, "needs a checksum"),
        ({"extras_files": [{**FILE, "dest": "a"}]}, "absolute path"),
        ({"extras_files": [{**FILE, "checksum": "0" * 64}] * 2}, "more than once"),
    ],
)
def test_bad_settings_are_refused(settings, message):
    planned = plan(**ONLY, **settings)
    assert message in text(planned)
    assert planned.runnable == []


def test_files_need_no_python_and_do_not_wait_for_jobs():
    planned = plan({"python": None, "busy.state": True}, **ONLY, extras_files=[{**FILE, "checksum": "0" * 64}])
    assert planned.runnable == ["extras"]


@pytest.mark.parametrize(
    ("fallback", "own", "works", "tried"),
    [(None, None, "", "a"), ("b", None, "a", "a"), ("b", None, "b", "ab"), ("b", "c", "", "c")],
)
def test_the_fallback_index_comes_second_and_only_if_set(monkeypatch, tmp_path, fallback, own, works, tried):
    asked = []

    def run(argv, env, **options):
        asked.append(env["UV_DEFAULT_INDEX"])
        assert argv[3] == f"{tmp_path}/uv-{os.geteuid()}"
        return Completed(int(asked[-1] != works), "", "")

    monkeypatch.setattr(_uv, "run", run)
    monkeypatch.setattr(_uv, "_binary", lambda *arguments: Path("uv"))
    context = Context({"index_url": "a", "fallback_index_url": fallback, "python_cache": str(tmp_path)})
    uv = _uv.Uv(context, {}, None, own)
    if works:
        uv.install("python", ["x"])
    else:
        with pytest.raises(Problem, match="installing x failed"):
            uv.install("python", ["x"])
    assert "".join(asked) == tried


def test_nothing_of_the_users_is_lost(tmp_path):
    (tmp_path / "git").mkdir()
    project, path, context = Project("extra", tmp_path / "git"), tmp_path / "kept", Context({})

    def check_out(commit, target=path, fail=False):
        with places.checkout(context, project.url, commit, target, os.geteuid()):
            if fail:
                raise Problem("python_install_failed", "no build")

    check_out(project.commit)
    (path / "mine").write_text("mine")
    newer = project.change({"new": "new"})
    with pytest.raises(Problem, match="no build"):
        check_out(newer, fail=True)
    assert (path / "mine").exists()
    with pytest.raises(Problem, match="did not make it"):
        check_out(newer, project.checkout)
    check_out(newer)
    mine = tmp_path / "kept.previous-1/mine"
    places.put_file(context, str(path / "new"), None, mine, False, os.geteuid())
    assert (mine.read_text(), Path(f"{mine}.previous-1").read_text()) == ("new", "mine")


def test_the_example_inventory_resolves():
    given = yaml.safe_load(EXAMPLE.read_text())
    assert set(given) <= set(specification())
    assert resolve(given)["gpufabric_container"] == "ci_sglang"
    extras = {name: value for name, value in given.items() if name.startswith("extras_")}
    known = {f"{project['repo']} {project['revision']}": "a" * 40 for project in given["extras_git"]}
    step = plan_fleet({"n": observation(**ONLY, **extras)}, resolver=Resolver(known))["n"].decisions["extras"].step
    assert [item["label"] for item in step.inputs["packages"] if item["optional"]] == ["tvm-ffi main", "cache-dit"]
    assert [item["path"] for item in step.inputs["files"]] == ["/dummy-grok/config.json"]
