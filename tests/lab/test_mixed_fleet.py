"""NVIDIA and AMD nodes in one inventory, the AMD one with a Podman container as its target."""

import pytest
from support.lab.building import builds
from support.lab.machines import MI355X_PAIR
from support.lab.podman import inside, install_podman, start_container
from support.lab.rocm import install_rocm

CHECKOUT = "/srv/sglang"


@pytest.mark.thorough
def test_aiter_and_sglang_in_a_container_beside_an_nvidia_node(lab):
    nvidia, amd = lab.add("nv1", torch=True), lab.add("amd1", MI355X_PAIR, toolkit=False)
    aiter, sglang = lab.project("aiter"), lab.project("sglang")
    sglang.change({"docker/rocm.Dockerfile": f'FROM $BASE AS gfx950\nENV AITER_COMMIT_DEFAULT="{aiter.commit}"\n'})
    sglang.change({"sgl-kernel/note_build.sh": (sglang.checkout / "note_build.sh").read_text()})
    install_podman(amd)
    amd.run("git", "clone", sglang.url, CHECKOUT)
    start_container(amd, lambda root: install_rocm(amd, root), f"{CHECKOUT}:rw")
    hostfile = lab.folder / "hostfile"
    hostfile.write_text(
        "nv1 gpufabric_python=/opt/env/bin/python\n"
        f"amd1 gpufabric_container=box sglang_rocm_checkout={CHECKOUT} aiter_repo={aiter.url} extras_pip=wheel\n"
    )
    settings = {"gpufabric_index_url": lab.index_url, "gpufabric_skip": "rdma,gdrcopy,deepep,mscclpp"}
    settings["aiter_build_requirements"] = []

    def play():
        return lab.play("site.yml", inventory=hostfile, settings=settings).succeeded()

    first = play()
    assert first.report["counts"] == {"ready": 2}, first.output
    assert [first.states(node)["nvshmem"] for node in (nvidia, amd)] == ["applied", "left_out"]
    assert [pair["status"] for pair in first.report["hosts"]["amd1"]["peer_access"]["pairs"]] == ["ok", "ok"]
    assert inside(amd, "python3", "-c", "import aiter, sglang, wheel; print(aiter.ARCHS)") == "gfx950"
    assert not amd.exists("/opt/rocm")
    second = play()
    assert (second.changed, max(map(len, second.modules.values()))) == (0, 2)

    compiled = builds(lab)
    start_container(amd, lambda root: install_rocm(amd, root), f"{CHECKOUT}:rw")
    assert play().states(amd)["aiter"] == "applied"
    assert inside(amd, "sglang").endswith("gfx950 1")
    assert builds(lab) == compiled
    assert amd.run("git", "-C", CHECKOUT, "status", "--porcelain", "--ignored").stdout == ""
