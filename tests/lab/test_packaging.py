"""The collection as users install it, on the ends of the range of Ansibles and Pythons."""

import json
import re
import sys
import tarfile

import pytest
from support import released_checkout
from support.lab.building import settings
from support.lab.cache import call
from support.lab.checkout import collection_files, copy_checkout
from support.lab.environments import newest_ansible, oldest_ansible, packaging_tools, python_home
from support.lab.play import ROOT

MESH = {"gpufabric_components": "job_env,ssh_mesh"}
SHIPPED = {
    *("CHANGELOG.md", "FILES.json", "LICENSE", "MANIFEST.json", "README.md", "bindep.txt", "requirements.txt"),
    *(".ansible-lint", "docs", "inventories", "meta", "playbooks", "plugins", "roles"),
}
USERS_MODULES = ("gpu_clocks", "gpu_facts", "peer_access")
RENAMED = {"fabric_plan": "prove_plan", "fabric_step": "prove_step", "perftest": "prove_batch"}
RESOLVE = """
import json, pathlib, sys
from ansible.plugins import loader
loader.init_plugin_loader()
def find(kind, name):
    path = getattr(loader, f"{kind}_loader").find_plugin(f"gpufabric.stack.{name}")
    return path and str(pathlib.Path(path).relative_to(pathlib.Path.cwd()))
print(json.dumps({kind: [find(kind, name) for name in names] for kind, names in json.loads(sys.argv[1]).items()}))
"""
RELEASED_NAMES_PLAYBOOK = """
- hosts: all
  gather_facts: false
  collections: [gpufabric.stack]
  module_defaults:
    gpufabric.stack.job_environment:
      context: {prefix: /opt/mine}
  tasks:
    - name: An action alone
      gpufabric.stack.guard:
      vars: {gpufabric_hosts: elsewhere}
      register: guard
      failed_when: "'gpufabric_hosts is set in the inventory' not in guard.msg"
    - name: A module with an action
      gpufabric.stack.snapshot:
    - name: A plain module
      gpufabric.stack.job_environment:
        variables: {GREETING: hello}
    - name: The same by its short name
      job_environment:
        variables: {GREETING: hello}
"""
ANSIBLES = [
    pytest.param(dict, id="ours"),
    *(pytest.param(other, marks=pytest.mark.thorough) for other in (oldest_ansible, newest_ansible)),
]


def tool(*argv, cwd, **env):
    return call(*argv, cwd=cwd, env={**packaging_tools(), "HOME": str(cwd), "LC_ALL": "C.UTF-8", **env})


@pytest.fixture(scope="module")
def tarball(tmp_path_factory):
    """Built from the working tree itself, with whatever lies about in it."""
    folder = tmp_path_factory.mktemp("tarball")
    tool("ansible-galaxy", "collection", "build", ROOT, cwd=folder)
    return next(folder.glob("*.tar.gz"))


def install(lab, source, folder):
    """Into an empty folder, with only the documented configuration."""
    (documented,) = (
        line for line in (ROOT / "docs/reference/hostfiles.md").read_text().splitlines() if "plugins = " in line
    )
    (folder / "ansible.cfg").write_text(f"[defaults]\ncollections_path = installed\n[inventory]\n{documented}\n")
    (folder / "hostfile").write_text("gpu1:5\n")
    lab.start("ansible-galaxy", "collection", "install", source, cwd=folder).wait().succeeded()


def run_installed(lab, source, folder):
    node = lab.add("gpu1", toolkit=False)
    install(lab, source, folder)
    options = ("--inventory", "hostfile", "--user", "root", "--extra-vars", json.dumps(MESH))
    result = lab.start("ansible-playbook", "gpufabric.stack.site", *options, cwd=folder).wait().succeeded()
    assert result.report["counts"] == {"ready": 1}
    assert node.read("/opt/gpufabric/mesh/hostfile") == "gpu1 slots=5\n"


def test_packaging_tarball_holds_only_the_collection(tarball):
    with tarfile.open(tarball) as archive:
        members = archive.getmembers()
    assert {member.name.partition("/")[0] for member in members} == SHIPPED
    assert [member.name for member in members if member.issym() or "/." in member.name or "pyc" in member.name] == []
    assert collection_files() - {member.name for member in members} == set()
    assert tarball.stat().st_size < 2_000_000


@pytest.mark.parametrize("lint", ["false", pytest.param("true", marks=pytest.mark.thorough)])
def test_packaging_tarball_passes_galaxy_importer(tarball, tmp_path, lint):
    options = {"GALAXY_IMPORTER_RUN_ANSIBLE_LINT": lint, "GALAXY_IMPORTER_OFFLINE_ANSIBLE_LINT": "true"}
    log = tool(sys.executable, "-m", "galaxy_importer.main", tarball, cwd=tmp_path, **options)
    print(log)
    assert [line for line in log.splitlines() if line.startswith(("WARNING", "ERROR"))] == []
    contents = json.loads((tmp_path / "importer_result.json").read_text())["docs_blob"]["contents"]
    documented = {item["content_name"] for item in contents if item["content_type"] == "module" and item["doc_strings"]}
    modules = ROOT / "plugins/modules"
    assert documented == {".".join(path.relative_to(modules).with_suffix("").parts) for path in modules.rglob("*.py")}


def test_packaging_main_job_runs_from_the_tarball(lab, tarball, tmp_path):
    run_installed(lab, tarball, tmp_path)


@pytest.mark.parametrize("ansible", ANSIBLES)
def test_packaging_names_of_the_first_release_resolve_and_run(lab, tarball, tmp_path, ansible):
    node = lab.add("gpu1", toolkit=False)
    install(lab, tarball, tmp_path)

    def run(*argv):
        return lab.start(*argv, cwd=tmp_path, env=ansible()).wait().succeeded()

    folders = {"module": "modules", "action": "action", "lookup": "lookup", "inventory": "inventory"}
    names = {kind: released_checkout.names_in(f"plugins/{folder}") for kind, folder in folders.items()}
    assert [len(found) for found in names.values()] == [39, 21, 4, 1]
    python = re.search(r"python version = .*\((/.*)\)", run("ansible", "--version").output)[1]
    resolved = json.loads(run(python, "-c", RESOLVE, json.dumps(names)).output.splitlines()[-1])
    for kind, folder in folders.items():
        for name, path in zip(names[kind], resolved[kind], strict=True):
            moved = kind in ("module", "action") and name not in USERS_MODULES
            expected = f"plugins/{folder}/{'internal/' * moved}{RENAMED.get(name, name)}.py"
            assert path == f"installed/ansible_collections/gpufabric/stack/{expected}"

    (tmp_path / "mine.yml").write_text(RELEASED_NAMES_PLAYBOOK)
    result = run("ansible-playbook", "mine.yml", "--inventory", "hostfile", "--user", "root")
    assert (result.recap["gpu1"]["ok"], result.changed) == (4, 1)
    assert result.modules["gpu1"] == ["snapshot", "job_environment", "job_environment"]
    assert (tmp_path / "reports/snapshots/gpu1/proc/driver/nvidia/version").exists()
    assert node.run("sh", "-c", ". /opt/mine/env.sh; echo $GREETING").stdout == "hello\n"
    assert "deprecat" not in result.output.lower()

    listing = run("ansible-doc", "--list", "gpufabric.stack").output
    listed = re.findall(r"^gpufabric\.stack\.(\S+)", listing, re.MULTILINE)
    assert tuple(name for name in listed if not name.startswith("internal.")) == USERS_MODULES


@pytest.mark.thorough
def test_packaging_main_job_runs_from_a_git_url(lab, tmp_path):
    repository = copy_checkout(tmp_path / "repository")
    for command in (["init"], ["add", "."], ["commit", "--message", "All"]):
        call("git", "-c", "user.name=lab", "-c", "user.email=lab@example.org", *command, cwd=repository)
    run_installed(lab, f"git+file://{repository}", tmp_path)


def test_packaging_execution_environment_has_what_the_controller_needs(tmp_path):
    tool("ansible-builder", "create", "--file", ROOT / "execution-environment.yml", cwd=tmp_path)
    assert "--user-bindep=bindep.txt" in (next(tmp_path.glob("context/*file"))).read_text()
    assert "jmespath" in (tmp_path / "context/_build/requirements.txt").read_text()
    assert "openssh-clients" in (tmp_path / "context/_build/bindep.txt").read_text()


def test_packaging_collection_declares_the_same_needs_to_other_images(tarball, tmp_path):
    with tarfile.open(tarball) as archive:
        archive.extractall(tmp_path / "ansible_collections/gpufabric/stack", filter="data")
    found = tool("ansible-builder", "introspect", tmp_path, cwd=tmp_path)
    assert "jmespath" in found
    assert "git-core" in found


@pytest.mark.thorough
@pytest.mark.parametrize("ansible", [oldest_ansible, newest_ansible])
def test_packaging_main_job_on_other_ansibles_without_deprecations(lab, ansible):
    for name in ("gpu1", "gpu2"):
        lab.add(name, torch=True)
    wanted = settings(lab, project=lab.project("deepep"), gpufabric_components="rdma,deepep,job_env,ssh_mesh")
    print(lab.start("ansible", "--version", cwd=ROOT, env=ansible()).wait().succeeded().output)
    first, second = (lab.play("site.yml", settings=wanted, env=ansible()).succeeded() for _run in range(2))
    assert (first.report["counts"], second.changed) == ({"ready": 2}, 0)
    assert [line for line in (first.output + second.output).splitlines() if "deprecat" in line.lower()] == []


@pytest.mark.thorough
def test_packaging_modules_run_on_python_3_8(lab):
    home, ansible = python_home("3.8"), oldest_ansible()
    shared = lab.shared_folder("python", seed=home)
    shared.chmod(0o755)
    node = lab.add("gpu1", torch=True, shared={"/mnt/python": shared})
    wanted = settings(lab, project=lab.project("deepep"), gpufabric_components="rdma,deepep,job_env,ssh_mesh")
    wanted["ansible_python_interpreter"] = "/mnt/python/bin/python3.8"
    for playbook, changes in (("site.yml", True), ("verify.yml", False)):
        result = lab.play(playbook, settings=wanted, env=ansible).succeeded()
        assert (result.status(node), bool(result.changed)) == ("ready", changes)
