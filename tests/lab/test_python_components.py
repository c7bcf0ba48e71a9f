"""python_env, prebuilt wheels, NVSHMEM from source, pplx, shared environments and image builds."""

import pytest
from support.lab.building import SITE, builds, evaluate, make_shared_environment, settings
from support.lab.machines import B200_PAIR, BUSY_PAIR, H100_PAIR, NO_GPU


def test_python_env_is_made_with_the_real_sgl_deep_ep_wheel_and_repaired(lab):
    node = lab.add("gpu01")
    wanted = settings(lab, gpufabric_python=None, deepep_wheel="sgl-deep-ep==0.1.2.post1")
    site = "/opt/gpufabric/venv/lib/python3.11/site-packages"

    refused = lab.play("site.yml", settings={**wanted, "deepep_wheel": "sgl-deep-ep==0.1.0"})
    assert "torch 2.13.0, and the environment has torch 2.14.1" in refused.finding(node, "wheel_for_other_torch")
    assert lab.play("site.yml", "--check", settings=wanted).succeeded().states(node)["deepep"] == "pending"
    assert not node.exists("/opt/gpufabric")

    first = lab.play("site.yml", settings=wanted).succeeded()
    assert first.states(node) == {"python_env": "applied", "nvshmem": "applied", "deepep": "applied"}
    version = "importlib.metadata.version('sgl-deep-ep')"
    assert evaluate(node, "importlib.metadata", version, "/opt/gpufabric/venv/bin/python") == "0.1.2.post1"
    assert lab.play("site.yml", settings=wanted).succeeded().changed == 0

    node.run("rm", "/opt/gpufabric/venv/bin/python")
    node.write(f"{site}/mine.py", "")
    assert lab.play("site.yml", settings=wanted).succeeded().states(node)["python_env"] == "applied"
    assert node.exists(f"{site}/mine.py")
    assert builds(lab) == {}


def test_pplx_on_nvshmem_from_source_check_apply_again_break_repair(lab):
    node = lab.add("gpu01", release="13", torch=True)
    url, sha256 = lab.project("nvshmem").archive()
    wanted = settings(lab, "pplx", lab.project("pplx"), nvshmem_from="source", nvshmem_url=url, nvshmem_checksum=sha256)
    library = "/opt/env/lib/python3.13/site-packages/_gpufabric/pplx/current/pplx_kernels/libpplx_kernels.so"

    assert lab.play("site.yml", "--check", settings=wanted).succeeded().states(node)["pplx"] == "pending"
    lab.play("site.yml", settings=wanted).succeeded()
    assert node.builds() == ["nvshmem", "pplx"]
    assert evaluate(node, "pplx_kernels", "pplx_kernels.finds_bootstrap()") == "True"
    assert not node.exists("/opt/gpufabric/nvshmem/current/lib/nvshmem_transport_ibrc.so.3")
    assert lab.play("site.yml", settings=wanted).succeeded().changed == 0

    node.run("rm", "-r", library, "/opt/gpufabric/nvshmem/current/lib/cmake", "/opt/gpufabric/build")
    lab.play("site.yml", settings=wanted).succeeded()
    assert node.exists(library)
    assert node.builds() == ["nvshmem", "pplx"]

    lab.play("site.yml", settings={**wanted, "nvshmem_options": {"NVSHMEM_IBRC_SUPPORT": True}}).succeeded()
    assert node.exists("/opt/gpufabric/nvshmem/current/lib/nvshmem_transport_ibrc.so.3")
    assert node.builds() == ["nvshmem", "pplx"] * 2


@pytest.mark.thorough
def test_deepep_hybrid_ep_in_an_image_editable_from_the_controller_over_a_foreign_install(lab):
    image = lab.add("image", NO_GPU, torch=True)
    checkout = lab.project("deepep", "hybrid-ep").checkout
    wanted = settings(lab, deepep_preset="hybrid-ep", deepep_src=checkout, deepep_editable=True)
    wanted.update(gpufabric_require_gpu=False, gpufabric_archs="10.0")
    image.write(f"{SITE}/deep_ep/__init__.py", "", user="alice")
    image.write(f"{SITE}/deep_ep-1.0.0.dist-info/METADATA", "Name: deep_ep\nVersion: 1.0.0\n", user="alice")
    record = "deep_ep/__init__.py,,\ndeep_ep-1.0.0.dist-info/METADATA,,\ndeep_ep-1.0.0.dist-info/RECORD,,\n"
    image.write(f"{SITE}/deep_ep-1.0.0.dist-info/RECORD", record, user="alice")

    assert "deep-ep 1.0.0" in lab.play("site.yml", settings=wanted).finding(image, "foreign_install")
    run = lab.play("site.yml", settings={**wanted, "deepep_replace": True}).succeeded()
    assert "GPU peer access and IPC: no GPU was probed" in run.report["hosts"]["image"]["not_tested"]

    image.run(
        "sh", "-c", f"echo EDITED = 1 | tee -a {SITE}/_gpufabric/deepep/*-checkout/deep_ep/__init__.py", user="alice"
    )
    assert lab.play("site.yml", settings=wanted).succeeded().changed == 0
    image.set_machine(B200_PAIR)
    assert evaluate(image, "deep_ep", "deep_ep.cpu_timeout(), deep_ep.EDITED") == "1000 1"


@pytest.mark.thorough
def test_deepep_v2_in_a_shared_environment_has_one_build_and_a_rebuild_waits_for_every_user(lab):
    shared = {"/mnt/nfs": lab.shared_folder("nfs", network=True)}
    hopper, blackwell = lab.add("h1", torch=True, shared=shared), lab.add("b1", B200_PAIR, torch=True, shared=shared)
    make_shared_environment(hopper)
    deepep = lab.project("deepep", "v2")
    wanted = settings(lab, project=deepep, deepep_preset="v2", gpufabric_python="/mnt/nfs/env/bin/python")
    wanted["deepep_cpu_timeout"] = 7

    hopper.set_machine(BUSY_PAIR)
    waiting = lab.play("site.yml", settings=wanted).succeeded()
    assert (waiting.status(hopper), waiting.status(blackwell)) == ("deferred", "ready")
    hopper.set_machine(H100_PAIR)
    assert lab.play("site.yml", settings=wanted).succeeded().report["counts"] == {"ready": 2}
    assert builds(lab) == {"b1": ["deepep"]}
    assert evaluate(hopper, "deep_ep", "deep_ep.cpu_timeout()", wanted["gpufabric_python"]) == "7"

    assert lab.play("site.yml", "--limit", "b1", settings=wanted).succeeded().changed == 0
    limited = lab.play("site.yml", "--limit", "b1", settings={**wanted, "gpufabric_rebuild": "deepep"})
    assert "h1 shares the environment and is not in this run" in limited.finding(blackwell, "deferred")
    assert builds(lab) == {"b1": ["deepep"]}
