"""Several Python environments on one node: alice's venv, and a real conda environment."""

import pytest
from support.lab.building import PYTHON, SITE, add_node_with_conda, builds, evaluate, settings
from support.lab.bundles import small_torch_index
from support.lab.faults import ASK_NVSHMEM, Victim

CONDA = "/opt/conda/envs/sglang/bin/python"
RUN = "/opt/gpufabric/bin/gpufabric-run"
HOMES = "/opt/gpufabric/environments"


def with_environments(lab, project, components="deepep,job_env", **environments):
    common = settings(lab, project=project, gpufabric_components=components, gpufabric_python=None)
    return {**common, "gpufabric_environments": environments}


def timeouts(node):
    return [evaluate(node, "deep_ep", "deep_ep.cpu_timeout()", python) for python in (PYTHON, CONDA)]


def in_job(node, *argv):
    return node.run("bash", "-l", "-c", 'exec "$@"', "bash", RUN, *argv, user="alice", check=False)


@pytest.mark.thorough
def test_two_environments_through_a_move_an_upgrade_a_rollback_and_an_uninstall(lab):
    node, project = add_node_with_conda(lab), lab.project("deepep")
    lab.play("site.yml", settings=settings(lab, project=project, gpufabric_components="deepep,job_env")).succeeded()
    vllm = {"gpufabric_python": PYTHON, "job_env_variables": {"ONLY_VLLM": "1"}}
    sglang = {"gpufabric_python": CONDA, "deepep_cpu_timeout": 7}
    wanted = with_environments(lab, project, vllm=vllm, sglang=sglang)

    before = node.fingerprint("/opt/gpufabric")
    planned = lab.play("site.yml", "--check", settings=wanted).succeeded()
    assert list(planned.report["hosts"]["gpu01"]["plan"]["builds"]) == ["sglang/deepep"]
    assert node.fingerprint("/opt/gpufabric") == before

    first = lab.play("site.yml", settings=wanted).succeeded()
    assert (first.states(node)["vllm/deepep"], first.states(node)["sglang/deepep"]) == ("current", "applied")
    assert (first.status(node), node.builds(), timeouts(node)) == ("ready", ["deepep"] * 2, ["100", "7"])
    entries = first.report["hosts"]["gpu01"]["environments"]
    assert "/opt/conda/envs/sglang/" in entries["sglang"]["loaded"]["modules"]["deep_ep"]
    again = lab.play("site.yml", settings=wanted).succeeded()
    assert (again.changed, len(again.modules["gpu01"])) == (0, 2)

    show = ("-c", "import os, sys; print(sys.executable, os.environ['NVSHMEM_DIR'], os.environ.get('ONLY_VLLM'))")
    assert in_job(node, PYTHON, *show).stdout.split() == [PYTHON, f"{HOMES}/vllm/nvshmem/current", "1"]
    nested = in_job(node, "--env", "vllm", RUN, "--env", "sglang", "python", *show)
    assert nested.stdout.split() == [CONDA, f"{HOMES}/sglang/nvshmem/current", "None"]
    assert "name one with --env: sglang, vllm" in in_job(node, "python").stderr

    # The upgrade is to the build that the other has.
    upgraded = with_environments(lab, project, vllm={**vllm, "deepep_cpu_timeout": 7}, sglang=sglang)
    assert lab.play("site.yml", settings=upgraded).succeeded().states(node)["sglang/deepep"] == "current"
    assert (node.builds(), timeouts(node)) == (["deepep"] * 2, ["7", "7"])
    only_vllm = {"gpufabric_only_environments": "vllm"}
    lab.play("rollback.yml", settings={**upgraded, **only_vllm, "gpufabric_components": "deepep"}).succeeded()
    assert timeouts(node) == ["100", "7"]

    node.run("rm", "/opt/conda/envs/sglang/lib/python3.11/site-packages/gpufabric-deepep.pth")
    unaided = lab.play("verify.yml")
    assert "sglang: deepep is damaged" in unaided.finding(node, "component_broken")
    statuses = {name: one["status"] for name, one in unaided.report["hosts"]["gpu01"]["environments"].items()}
    assert statuses == {"vllm": "ready", "sglang": "failed"}

    dropped = lab.play("site.yml", settings=with_environments(lab, project, sglang=sglang)).succeeded()
    assert "the environment vllm" in dropped.finding(node, "environment_dropped")
    assert timeouts(node) == ["100", "7"]

    lab.play("uninstall.yml", settings=only_vllm).succeeded()
    assert not node.exists(f"{HOMES}/vllm")
    assert not node.exists(f"{SITE}/_gpufabric")
    assert lab.play("site.yml", settings=with_environments(lab, project, sglang=sglang)).succeeded().changed == 0

    lab.play("uninstall.yml").succeeded()
    assert not node.exists("/opt/gpufabric")
    assert not node.exists("/opt/conda/envs/sglang/lib/python3.11/site-packages/_gpufabric")


@pytest.mark.thorough
def test_environments_in_a_rollout_fail_and_are_proven_one_by_one(lab):
    nodes, project = [add_node_with_conda(lab, name) for name in ("gpu01", "gpu02")], lab.project("deepep")
    vllm, sglang = {"gpufabric_python": PYTHON}, {"gpufabric_python": CONDA}
    broken = with_environments(lab, project, vllm=vllm, sglang={**sglang, "deepep_version": "f" * 40})

    run = lab.play("site.yml", settings=broken)
    assert (run.states(nodes[1])["vllm/deepep"], run.states(nodes[1])["sglang/deepep"]) == ("applied", "failed")
    wanted = with_environments(lab, project, vllm=vllm, sglang=sglang)
    run = lab.play("site.yml", settings={**wanted, "gpufabric_rollout": 1}).succeeded()
    assert (run.report["counts"], builds(lab)) == ({"ready": 2}, {"gpu01": ["deepep"]})

    nodes[1].run("rm", "/opt/conda/envs/sglang/lib/python3.11/site-packages/torch.pth")
    nodes[1].write(
        "/opt/conda/envs/sglang/lib/python3.11/site-packages/torch.pth",
        f"{SITE}\nimport os; 'prove_rank' in open('/proc/self/cmdline').read() and os._exit(3)\n",
    )
    proven = lab.play("prove.yml", settings={"gpufabric_prove_tests": "gloo", "gpufabric_prove_ranks_per_node": 1})
    outcomes = {
        (one["environment"], *one["hosts"]): one["ok"] for one in proven.report["proofs"] if one["stage"] != "kept"
    }
    assert outcomes[("vllm", "gpu01", "gpu02")]
    assert outcomes[("sglang", "gpu01")]
    assert not outcomes[("sglang", "gpu02")]
    assert (proven.status(nodes[0]), proven.status(nodes[1])) == ("ready", "failed")


@pytest.mark.thorough
def test_environments_from_a_bundle(lab):
    project, maker, bare = lab.project("deepep"), add_node_with_conda(lab), add_node_with_conda(lab, "gpu02")
    wanted = with_environments(
        lab, project, vllm={"gpufabric_python": PYTHON}, sglang={"gpufabric_python": CONDA, "deepep_cpu_timeout": 7}
    )
    wanted["gpufabric_bundle"] = str(lab.folder / "bundle")

    lab.play("playbooks/bundle.yml", nodes=[maker], settings=wanted).succeeded()
    lab.play("site.yml", nodes=[bare], settings=wanted).succeeded()
    assert (builds(lab), timeouts(bare)) == ({"gpu01": ["deepep"] * 2}, ["100", "7"])


def test_environments_that_gpufabric_makes_each_keep_their_own_nvshmem(lab):
    """With small stand-ins for torch and NVSHMEM."""
    source = Victim(lab, "python_env,nvshmem,job_env")
    node, versions = source.node, []
    for _generation in range(3):
        versions.append({name: value for name, value in source.settings.items() if name.startswith(("nvshmem", "job"))})
        source.upgrade()
    common = {"gpufabric_components": source.components, "gpufabric_keep_versions": 1, "gpufabric_prove_tests": "none"}
    common.update(gpufabric_index_url=lab.index_url, python_env_torch_index_url=small_torch_index(lab))

    def play(playbook, environments, **more):
        return lab.play(playbook, settings={**common, "gpufabric_environments": environments, **more}).succeeded()

    def loaded(name):
        return in_job(node, "--env", name, "python", "-c", ASK_NVSHMEM).stdout.split()[0]

    play("site.yml", {"a": versions[0], "b": versions[1]})
    assert in_job(node, "--env", "b", "which", "python").stdout.strip() == f"{HOMES}/b/venv/bin/python"
    play("site.yml", {"a": versions[0], "b": versions[2]})
    assert (loaded("a"), loaded("b")) == ("1", "3")

    renamed = {"a": versions[0], "c": {**versions[2], "gpufabric_python": f"{HOMES}/b/venv/bin/python"}}
    assert play("site.yml", renamed).states(node)["c/nvshmem"] == "current"
    assert in_job(node, "--env", "b", "true").stderr.endswith("it has: a, c\n")
    play("rollback.yml", renamed, gpufabric_components="nvshmem", gpufabric_only_environments="c")
    assert (loaded("a"), loaded("c")) == ("1", "2")

    play("uninstall.yml", renamed, gpufabric_components="auto", gpufabric_only_environments="a")
    assert (node.exists(f"{HOMES}/a"), loaded("c")) == (False, "2")
    play("uninstall.yml", renamed, gpufabric_components="auto")
    assert node.run("find", "/opt/gpufabric", "-maxdepth", "3", check=False).stdout == ""
