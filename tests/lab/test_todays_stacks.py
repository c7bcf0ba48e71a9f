"""Real torch, vLLM and SGLang. No registry has the commits that the plan chooses, so stand-ins are built for them."""

import shutil

import pytest
from support.lab.building import PYTHON, evaluate, settings
from support.lab.repositories import real_wheel

pytestmark = pytest.mark.thorough


def pip_install(lab, node, requirement):
    """Without its hundreds of other dependencies."""
    wheel = real_wheel(requirement)
    shutil.copy(wheel, lab.files)
    node.run(PYTHON, "-m", "pip", "install", "--no-deps", "--no-compile", f"{lab.files_url}/{wheel.name}", user="alice")


def chosen(lab, node):
    run = lab.play("site.yml", "--check", settings=settings(lab)).succeeded()
    assert run.findings(node) <= {"component_pending"}
    entry = run.report["hosts"][node.name]["components"]["deepep"]
    assert f"deepep {entry['version']}: {entry['why']}" in run.output
    return entry["version"], entry["why"]


def converge(lab, node, wanted):
    lab.play("site.yml", settings=wanted).succeeded()
    again = lab.play("site.yml", settings=wanted).succeeded()
    assert (again.changed, again.states(node)["deepep"]) == (0, "current")
    return again


@pytest.mark.parametrize(("torch", "nvshmem"), [("2.14.1", "3.4.5"), ("2.15.0", "3.7.2"), ("2.16.0", "3.8.0")])
def test_torch_alone(lab, torch, nvshmem):
    node = lab.add("gpu01", torch=torch)
    version, why = chosen(lab, node)
    assert (version, why.rpartition(" ")[2]) == ("v1 29d31c0", nvshmem)
    wanted = settings(lab, project=lab.project("deepep"), deepep_nvshmem_versions=f"=={nvshmem}")
    assert converge(lab, node, wanted).status(node) == "ready"
    assert evaluate(node, "deep_ep", "deep_ep.cpu_timeout()") == "100"


def test_vllm_with_its_torch(lab):
    node = lab.add("gpu01", torch="2.14.0")
    pip_install(lab, node, "vllm==0.35.0")
    assert chosen(lab, node) == ("v2 d4f41e4", "vLLM 0.35.0 can use this generation")
    wanted = settings(lab, project=lab.project("deepep", "v2"), deepep_preset="v2")
    assert converge(lab, node, wanted).status(node) == "ready"


def test_sglang_with_its_torch(lab):
    node, nearest = lab.add("gpu01", torch="2.15.0"), "sgl-deep-ep==0.1.3rc3"
    pip_install(lab, node, "sglang==1.0.1")
    assert chosen(lab, node) == ("sgl-deep-ep==0.1.3.post2", "SGLang 1.0.1 requires this wheel")
    run = converge(lab, node, settings(lab, deepep_wheel=nearest))
    assert run.findings(node) == {"deepep_unexpected", "deepep_wheel_unproven"}

    lab.play("uninstall.yml", settings=settings(lab)).succeeded()
    pip_install(lab, node, nearest)
    run = lab.play("site.yml", settings=settings(lab)).succeeded()
    assert (run.status(node), run.changed) == ("ready", 0)
    assert "deepep: the environment has its own sgl-deep-ep 0.1.3rc3, which SGLang 1.0.1 can call" in run.output
