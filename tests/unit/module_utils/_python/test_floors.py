"""Packages that were left out of a resolution, in real environments with made-up packages."""

import json
import sysconfig
import venv
from pathlib import Path

import pytest
from ansible_collections.gpufabric.stack.plugins.module_utils._base.problem import Problem
from ansible_collections.gpufabric.stack.plugins.module_utils._checks.software import CHECKS
from ansible_collections.gpufabric.stack.plugins.module_utils._checks.subject import Subject
from ansible_collections.gpufabric.stack.plugins.module_utils._components.extras import packages as extras
from ansible_collections.gpufabric.stack.plugins.module_utils._components.sglang_rocm.requirements import (
    install_with_dependencies,
)
from ansible_collections.gpufabric.stack.plugins.module_utils._python.dependencies import install_dependencies
from ansible_collections.gpufabric.stack.plugins.module_utils._python.floors import Floor, too_old


def add(site, name, version, *requires):
    folder = site / f"{name.replace('-', '_')}-{version}.dist-info"
    folder.mkdir(parents=True)
    lines = [f"Name: {name}", f"Version: {version}", "Provides-Extra: cuda13"]
    (folder / "METADATA").write_text("\n".join([*lines, *(f"Requires-Dist: {line}" for line in requires)]))
    return folder


class IdleUv:
    """The test stages the packages itself."""

    binary = Path("/prefix/uv")

    def run(self, *arguments, **options):
        pass


class Environment:
    def __init__(self, folder):
        venv.create(folder, symlinks=True)
        self.python = str(folder / "bin/python")
        self.site = Path(sysconfig.get_path("purelib", vars={"base": folder}))
        self.stage = self.site / "_gpufabric/component/.stage"
        self.staged = self.stage / "site"

    def install(self, *requires, file=None):
        add(self.staged, "mscclpp", "0.9.0", *requires)
        (self.stage / "artifact").mkdir()
        (self.stage / "artifact/mscclpp-0.9.0-py3-none-any.whl").touch()
        if file:
            (self.stage / "artifact/requirements.txt").write_text(file)
        wanted = {"platform": "cuda12" if file else "cuda13", "extras": [], "also": [], "env": {}}
        install_dependencies(IdleUv(), self.python, None, self.stage, wanted)

    def switch(self):
        self.stage.with_name("current").symlink_to(self.staged.rename(self.stage.with_name("release")))
        (self.site / "ours.pth").write_text("_gpufabric/component/release")

    def warnings(self):
        node = Subject({"too_old": too_old(self.python, str(self.site)), "waiting": {}}, None, {"waivers": {}}, 0)
        return [line for finding in CHECKS.run(node, None) for line in finding.evidence.splitlines()]


@pytest.fixture
def env(tmp_path):
    return Environment(tmp_path / "env")


@pytest.mark.parametrize(
    ("specifier", "version", "unmet"),
    [
        (">=2.0,<2.6", "1.26.4", True),
        (">=1.9", "1.10", False),
        (">=2.0.0", "2", False),
        ("==0.2.1", "0.1.9", True),
        ("==0.2.1", "0.3", False),
        ("==12.*", "12.9", False),
        ("~=3.4", "3.3", True),
        (">=2.9.0", "2.9.0a0+git7bcbafe", False),
        ("<2,!=1.5", "1.0", False),
        (">=1", "0.0.0", False),
        (">=1", "0.1.dev1+gabc", False),
        (">=1", "0.0.1", True),
    ],
)
def test_only_an_older_version_counts(specifier, version, unmet):
    assert Floor("a", "1", "b", specifier, replaceable=True).unmet(version) == unmet


def test_a_dependencys_dependency_is_named_with_both_ways_out(env):
    add(env.site, "numpy", "1.26.4")
    add(env.site, "pip", "25.0")
    add(env.staged, "cupy-cuda13x", "14.0.1", "numpy (>=2.0,<2.6)")
    with pytest.raises(Problem, match="too old a numpy for mscclpp") as caught:
        env.install("numpy", 'cupy-cuda13x; extra == "cuda13"')
    finding = caught.value.finding
    assert finding.evidence == "cupy-cuda13x 14.0.1 needs numpy>=2.0,<2.6, and the environment has 1.26.4"
    assert f"`{env.python} -m pip install 'numpy>=2.0,<2.6'`" in finding.remedy
    assert "an older cupy-cuda13x" in finding.remedy


def test_the_requirements_file_counts_and_an_environment_without_pip_gets_uv(env):
    add(env.site, "FlyDSL", "0.1.1")
    with pytest.raises(Problem) as caught:
        env.install(file="# needed\nflydsl==0.2.0  # exactly\n")
    assert f"`/prefix/uv pip install --python {env.python} flydsl==0.2.0`" in caught.value.finding.remedy


def test_what_does_not_apply_is_no_fault(env):
    add(env.site, "numpy", "1.26.4")
    add(env.site, "theirs", "1.0", "numpy>=2")
    env.install("theirs", 'numpy>=2; extra == "test"', 'numpy>=2; python_version < "3.0"', "mscclpp[cuda13]")
    env.switch()
    assert env.warnings() == []


def test_too_old_a_torch_warns_until_it_is_upgraded(env):
    torch = add(env.site, "torch", "2.8.0")
    add(env.site, "triton", "3.4.0")
    env.install("torch>=2.9", "triton==3.5.0")
    env.switch()
    assert env.warnings() == ["mscclpp 0.9.0 needs torch>=2.9, and the environment has 2.8.0"]
    (torch / "METADATA").write_text("Name: torch\nVersion: 2.9.0\n")
    assert env.warnings() == []


def test_sglang_warns_of_what_it_keeps(env):
    add(env.site, "amd-aiter", "0.1.4")
    add(env.staged, "sglang", "0.5.0", 'sglang[srt_hip]; extra == "dev-hip"', 'amd-aiter>=0.1.9; extra == "srt_hip"')
    (env.stage / "wheel").mkdir()
    (env.stage / "wheel/sglang-0.5.0-py3-none-any.whl").touch()
    install_with_dependencies(IdleUv(), env.python, None, env.stage, ["dev_hip"])
    env.switch()
    assert env.warnings() == ["sglang 0.5.0 needs amd-aiter>=0.1.9, and the environment has 0.1.4"]


def test_an_extra_warns_while_it_is_installed(env, monkeypatch):
    monkeypatch.setattr(extras, "Uv", lambda *arguments: IdleUv())
    add(env.site, "torchvision", "0.20.0")
    add(env.site, "timm", "1.0", "torchvision>=0.24")
    add(env.site, "extra", "1.0", "timm")
    python = {"executable": env.python, "uid": None, "uv": {}}
    item = {"requirement": "extra", "name": "extra", "extras": []}
    record = env.site / "_gpufabric/extras/record.json"
    record.parent.mkdir(parents=True)
    record.write_text(json.dumps({"items": {"new": extras.install(None, python, item, []), "released": {}}}))
    assert env.warnings() == ["timm 1.0 needs torchvision>=0.24, and the environment has 0.20.0"]
    (env.site / "timm-1.0.dist-info/METADATA").unlink()
    assert env.warnings() == []


@pytest.mark.parametrize("items", [[], {"a": 1}, {"a": {"floors": 1}}, {"a": {"floors": [["short"], [1, 2, 3, 4, 5]]}}])
def test_a_damaged_note_warns_of_nothing(env, items):
    record = env.site / "_gpufabric/extras/record.json"
    record.parent.mkdir(parents=True)
    record.write_text(json.dumps({"items": items}))
    assert env.warnings() == []
