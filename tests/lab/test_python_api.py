"""The Python package and the command, installed by pip and run against nodes from outside the checkout."""

import json
import re
import subprocess
import sys
import sysconfig
import venv

import pytest
from support.lab.building import settings
from support.lab.checkout import collection_files, copy_checkout
from support.lab.play import ROOT

SETTINGS = {"gpufabric_components": "job_env", "job_env_variables": {"GREETING": "{{6*7}}"}}
PROGRAM = """
import json, pathlib, sys, gpufabric
password, events = pathlib.Path(sys.argv[1]).read_text(), []
report = gpufabric.apply(
    ["ops@gpu[01-02]"], json.loads(sys.argv[2]), become_password=password, on_event=events.append
)
print(json.dumps({
    "ok": report.ok,
    "statuses": {name: host.status for name, host in report.hosts.items()},
    "job_env": report.hosts["gpu01"].components["job_env"].state,
    "changed": sorted({event.host for event in events if event.kind == "changed"}),
    "ssh_left": sum(path.read_bytes().startswith(b"ssh") for path in pathlib.Path("/proc").glob("*/cmdline")),
}))
"""


def call(*argv, cwd=None):
    run = subprocess.run(argv, cwd=cwd, capture_output=True, text=True, check=False)
    assert run.returncode == 0, run.stdout + run.stderr
    return run.stdout


def install(folder, *what):
    """A new environment. Its dependencies, and the build backend, are those of the one that runs the tests."""
    venv.create(folder, symlinks=True)
    (next(folder.glob("lib/*/site-packages")) / "tests.pth").write_text(sysconfig.get_path("purelib"))
    call(folder / "bin/python", "-m", "pip", "install", "--no-index", "--no-build-isolation", "--no-compile", *what)
    return folder / "bin"


def built(kind, folder):
    call(sys.executable, "-m", "hatchling", "build", "-t", kind, "-d", folder, cwd=ROOT)
    return next(folder.iterdir())


def repository(folder):
    """The working tree as a git repository, with its link in collections/."""
    copy_checkout(folder)
    assert (folder / "collections/ansible_collections/gpufabric/stack").is_symlink()
    for words in (["init"], ["add", "."], ["commit", "-m", "Test"]):
        call("git", "-c", "user.name=test", "-c", "user.email=test@example.org", *words, cwd=folder)
    return folder


def run(lab, folder, *argv):
    folder.mkdir(exist_ok=True)
    return lab.start(*argv, cwd=folder, env={"PATH": "/usr/sbin:/usr/bin:/sbin:/bin"}).wait()


def command(lab, programs, folder, *words):
    login = ("-i", lab.hostfile(), "-u", "ops", "--become-password-file", lab.folder / "sudo_password")
    return run(lab, folder, programs / "gpufabric", *words, *login)


def test_the_wheel_converges_a_node_from_python(lab, tmp_path):
    node = lab.add("gpu01", toolkit=False)
    lab.add("gpu02", toolkit=False).stop()
    programs = install(tmp_path / "env", built("wheel", tmp_path / "dist"))
    assert list(programs.parent.glob("lib/*/site-packages/gpufabric/py.typed"))
    collection = next(programs.parent.glob("lib/*/site-packages/gpufabric/project/collections/*/gpufabric/stack"))
    assert [name for name in collection_files() if not (collection / name).is_file()] == []
    arguments = ("-c", PROGRAM, lab.folder / "sudo_password", json.dumps(SETTINGS))
    result = run(lab, tmp_path / "work", programs / "python", *arguments).succeeded()
    assert json.loads(result.output.splitlines()[-1]) == {
        "ok": False,
        "statuses": {"gpu01": "ready", "gpu02": "unreachable"},
        "job_env": "applied",
        "changed": ["gpu01"],
        "ssh_left": 0,
    }
    assert "{{6*7}}" in node.run("grep", "-rh", "GREETING", "/opt/gpufabric").stdout
    assert not list((tmp_path / "work").iterdir())


@pytest.mark.thorough
def test_the_command_from_a_git_address_plans_and_applies(lab, tmp_path):
    node, work = lab.add("gpu01", toolkit=False), tmp_path / "work"
    programs = install(tmp_path / "env", f"git+file://{repository(tmp_path / 'repository')}")
    plan = command(lab, programs, work, "plan", "-e", "gpufabric_components=rdma").succeeded()
    assert "Would change:\n  gpu01: rdma" in plan.output
    assert "(not installed)" in plan.output
    assert not node.exists("/opt/gpufabric")
    applied = command(lab, programs, work, "apply", "-e", "gpufabric_components=rdma").succeeded()
    assert applied.states("gpu01") == {"rdma": "applied"}
    compared = run(lab, work, programs / "gpufabric", "report", "--compare", "reports/previous.json")
    assert "gpu01: finding component_pending: warning -> -" in compared.output
    missing = command(lab, programs, work, "plan", "-e", "gpufabric_components=none gpufabric_compare_with=nothing")
    assert missing.rc == 2, missing.output
    assert "nothing cannot be read" in missing.output


@pytest.mark.thorough
def test_the_command_tells_of_a_build_while_it_runs(lab, tmp_path):
    node = lab.add("gpu01", torch=True)
    programs = install(tmp_path / "env", built("wheel", tmp_path / "dist"))
    wanted = settings(lab, "deepep", lab.project("deepep"))
    applied = command(lab, programs, tmp_path / "work", "apply", "-e", json.dumps(wanted)).succeeded()
    [log] = re.findall(r"^gpu01: deepep: building; its log is (\S+)$", applied.output, re.MULTILINE)
    assert "pip wheel" in node.read(log)
    assert re.search(r"^gpu01: deepep: \d+ s: done$", applied.output, re.MULTILINE)


@pytest.mark.thorough
@pytest.mark.parametrize("source", ["sdist", "editable"])
def test_other_installs_reach_a_node(lab, tmp_path, source):
    lab.add("gpu01", toolkit=False)
    what = [built("sdist", tmp_path / "dist")] if source == "sdist" else ["-e", repository(tmp_path / "repository")]
    result = command(lab, install(tmp_path / "env", *what), tmp_path / "work", "verify").succeeded()
    assert result.report["hosts"]["gpu01"]["facts"]["gpus"]


@pytest.mark.thorough
def test_the_command_lists_what_to_mirror(lab, tmp_path):
    lab.add("gpu01", toolkit=False)
    programs = install(tmp_path / "env", built("wheel", tmp_path / "dist"))
    settings = "gpufabric_components=rdma gpufabric_bundle_list=true"
    result = command(lab, programs, tmp_path / "work", "bundle", "--quiet", "-e", settings).succeeded()
    assert "apt rdma-core" in result.output.splitlines()
