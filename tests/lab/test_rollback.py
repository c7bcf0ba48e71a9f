"""Rollback, pruning and uninstall, and what a node is left with."""

import re

import pytest
from support.lab.building import PYTHON, builds, evaluate, settings, timeout_patch
from support.lab.leftovers import files, left_behind
from support.lab.machines import BUSY_PAIR, H100_PAIR
from support.lab.play import ROOT
from support.lab.podman import inside, install_podman, start_container
from support.lab.sim.clocks import HOPPER_AT_MAX, STATE, Clocks, parse_clocks

NVSHMEM = "/opt/gpufabric/nvshmem"


def nvshmem_in_use(node):
    return node.run("readlink", f"{NVSHMEM}/current").stdout.partition("-")[0]


def test_rollback_without_sources_then_the_notice_then_uninstall_to_the_documented_list(lab):
    node = lab.add("gpu01")
    bare = files(node)
    old = {"gpufabric_components": "nvshmem,job_env,ssh_mesh", "gpufabric_index_url": lab.index_url}
    old, new = {**old, "nvshmem_version": "3.3.24"}, {**old, "nvshmem_version": "3.4.5"}
    back = {"gpufabric_components": "nvshmem", "gpufabric_index_url": f"{lab.files_url}/gone"}
    lab.play("site.yml", settings=old).succeeded()
    lab.play("site.yml", settings=new).succeeded()

    rolled = lab.play("rollback.yml", settings=back).succeeded()
    assert (rolled.report["mode"], rolled.states(node)) == ("rollback", {"nvshmem": "applied"})
    assert lab.play("rollback.yml", settings=back).succeeded().changed == 0
    assert nvshmem_in_use(node) == "3.3.24"
    assert lab.play("site.yml", settings=old).succeeded().changed == 0
    notice = lab.play("site.yml", "--check", settings=new).succeeded().finding(node, "undoes_rollback")
    assert "this undoes the rollback from 3.4.5 to 3.3.24" in notice

    installed = files(node, ["/etc", "/opt"])
    preview = lab.play("uninstall.yml", "--check", "--diff").succeeded()
    assert preview.states(node) == dict.fromkeys(("nvshmem", "job_env", "ssh_mesh"), "pending")
    assert "/etc/profile.d/gpufabric.sh" in preview.output
    assert files(node, ["/etc", "/opt"]) == installed
    assert lab.play("uninstall.yml").succeeded().report["counts"] == {"ready": 1}
    assert left_behind(node, bare) == []
    assert node.run("pgrep", "-f", "mesh/sshd_confi[g]", check=False).stdout == ""


@pytest.mark.thorough
def test_the_default_components_with_two_deepeps_a_busy_node_and_a_lost_one(lab):
    node = lab.add("gpu01", torch=True)
    lab.add("gpu02", toolkit=False).stop()
    bare = files(node)
    deepep, gdrcopy = lab.project("deepep"), lab.project("gdrcopy")
    gdrcopy.tag("v2.5.2")
    old = settings(lab, project=deepep, gpufabric_components="auto", gdrcopy_repo=gdrcopy.url)
    old["gpufabric_skip"] = "mscclpp"  # one more wheel, and one more build
    patch = lab.folder / "timeout.patch"
    patch.write_text(timeout_patch(7, deepep))
    changed = gdrcopy.change({"NEWS": "newer\n"})
    gdrcopy.tag("v2.5.3")
    new = {**old, "deepep_patches": [str(patch)], "nvshmem_from": "wheel", "gdrcopy_version": "2.5.3"}

    def play(playbook, components="auto", *arguments, **more):
        chosen = {"gpufabric_python": PYTHON, "gpufabric_components": components, **more}
        return lab.play(playbook, *arguments, settings=chosen)

    lab.play("site.yml", nodes=[node], settings=old).succeeded()
    lab.play("site.yml", nodes=[node], settings=new).succeeded()
    assert changed in node.read("/opt/gpufabric/receipts/gdrcopy.json")
    built = builds(lab)

    assert "deepep from " in play("rollback.yml").finding(node, "nothing_named")
    refused = play("rollback.yml", "nvshmem,rdma")
    assert "deepep would be left on an NVSHMEM" in refused.finding(node, "rollback_mismatch")
    assert "rdma has no previous version" in refused.finding(node, "no_previous_version")
    node.set_machine(BUSY_PAIR)
    assert play("rollback.yml", "nvshmem,deepep").status(node) == "deferred"
    assert evaluate(node, "deep_ep", "deep_ep.cpu_timeout()") == "7"
    node.set_machine(H100_PAIR)
    rolled = play("rollback.yml", "gdrcopy,nvshmem,deepep")
    assert rolled.report["counts"] == {"unreachable": 1, "ready": 1}, rolled.output
    assert evaluate(node, "deep_ep", "deep_ep.cpu_timeout()") == "100"
    assert lab.play("site.yml", nodes=[node], settings=old).succeeded().changed == 0
    assert builds(lab) == built

    assert "nvshmem is needed by deepep" in play("uninstall.yml", "nvshmem").finding(node, "still_needed")
    removed = play("uninstall.yml")
    assert removed.status(node) == "ready", removed.output
    assert left_behind(node, bare) == [], removed.output
    assert play("uninstall.yml").changed == 0


@pytest.mark.thorough
def test_uninstall_resets_the_clocks_and_takes_only_its_own_packages_from_a_prefix_of_opt(lab, tmp_path):
    node = lab.add("gpu01", toolkit=False)
    node.write("/opt/nvshmem/mine/lib", "")
    node.write("/opt/logs/mine.log", "")
    bare = files(node)
    prefix = {"gpufabric_prefix": "/opt"}
    lab.play("site.yml", settings={**prefix, "gpufabric_components": "rdma,gpu_clocks"}).succeeded()
    assert parse_clocks(node.read(STATE)) == [HOPPER_AT_MAX] * 2
    node.run("python3", "-I", "-S", "-B", "/opt/libexec/gpu_clocks")

    kept = lab.play("uninstall.yml", settings={**prefix, "gpufabric_keep_packages": True}).succeeded()
    assert "the package rdma-core: the settings keep it" in kept.finding(node, "kept")
    assert [clocks[:3] for clocks in parse_clocks(node.read(STATE))] == [Clocks()[:3]] * 2
    assert HOPPER_AT_MAX[3:] not in [clocks[3:] for clocks in parse_clocks(node.read(STATE))]

    login = ("-i", lab.hostfile(), "-u", "ops", "--become-password-file", lab.folder / "sudo_password")
    argv = ("python", "-m", "gpufabric", "uninstall", "-e", "gpufabric_prefix=/opt", *login)
    command = lab.start(*argv, cwd=tmp_path, env={"PYTHONPATH": str(ROOT / "src")}).wait()
    assert "OK (uninstall): 1 ready" in command.succeeded().output
    assert left_behind(node, bare) == []


@pytest.mark.thorough
def test_uninstall_of_extras_in_our_environment_keeps_what_is_the_users(lab):
    node = lab.add("gpu01")
    node.write("/srv/config.json", "mine")
    bare = files(node)
    project = lab.project("extra")
    (lab.files / "config.json").write_text("theirs")
    wanted = settings(lab, "extras", gpufabric_python=None, extras_pip=["wheel"])
    wanted["extras_git"] = [{"repo": project.url, "revision": project.commit, "editable": True}]
    wanted["extras_files"] = [{"url": f"{lab.files_url}/config.json", "dest": "/srv/config.json"}]
    wanted["extras_files"][0]["trust_first_download"] = True
    lab.play("site.yml", settings=wanted).succeeded()
    site = "/opt/gpufabric/venv/lib/python3.11/site-packages"
    node.write(f"{site}/mine.py", "")

    assert "it also holds mine.py\n" in lab.play("uninstall.yml").succeeded().finding(node, "kept")
    assert not re.search("wheel|extra|gpufabric", node.run("ls", site).stdout)
    node.run("rm", f"{site}/mine.py")
    lab.play("uninstall.yml").succeeded()
    assert left_behind(node, bare) == []


@pytest.mark.thorough
def test_rollback_pruning_and_uninstall_in_a_container(lab):
    node = lab.add("gpu01", torch=True)
    install_podman(node)
    start_container(node, lambda root: None, "/opt/env:ro")
    box = {"gpufabric_container": "box", "gpufabric_components": "nvshmem"}
    wanted = {**box, "gpufabric_index_url": lab.index_url, "gpufabric_keep_versions": 2}
    lab.play("site.yml", settings={**wanted, "nvshmem_version": "3.3.24"}).succeeded()
    inside(node, "cp", "-al", f"{NVSHMEM}/3.3.24-cu13-wheel", f"{NVSHMEM}/older")
    lab.play("site.yml", settings={**wanted, "nvshmem_version": "3.4.5"}).succeeded()
    assert inside(node, "ls", NVSHMEM).split() == ["3.3.24-cu13-wheel", "3.4.5-cu13-wheel", "current", "previous"]

    lab.play("rollback.yml", settings=box).succeeded()
    assert inside(node, "readlink", f"{NVSHMEM}/current").startswith("3.3.24")
    lab.play("uninstall.yml", settings={"gpufabric_container": "box"}).succeeded()
    assert "gpufabric" not in inside(node, "ls", "/opt")
