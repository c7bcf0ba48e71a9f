"""MSCCL++, as a stand-in."""

import re
import shlex
from urllib.parse import urlsplit

import pytest
from support.lab.building import SITE, evaluate, settings
from support.lab.machines import B200_PAIR, NO_GPU


def downloads(lab):
    download = lab.project("download")
    return {name: {"repo": download.url, "version": download.commit} for name in ("json", "nanobind", "dlpack")}


def test_mscclpp_from_an_archive_check_apply_again_break_repair(lab):
    node = lab.add("gpu01", torch=True)
    url, sha256 = lab.project("mscclpp").archive()
    wanted = settings(lab, "mscclpp", mscclpp_url=url, mscclpp_checksum=sha256, mscclpp_downloads=downloads(lab))
    wanted["mscclpp_cmake_args"] = ["-DNOTE=two words", "-DCMAKE_BUILD_TYPE=Debug"]
    release = f"{SITE}/_gpufabric/mscclpp/current"

    assert lab.play("site.yml", "--check", settings=wanted).succeeded().states(node)["mscclpp"] == "pending"
    assert not node.exists("/usr/bin/mpirun")

    assert lab.play("site.yml", settings=wanted).succeeded().states(node)["mscclpp"] == "applied"
    assert node.run("find", "/root", "/home", "-name", "mscclpp").stdout == ""
    assert evaluate(node, "mscclpp", "mscclpp.__version__, mscclpp.note") == "0.9.0 two words Debug"
    assert node.exists(f"{release}/sortedcontainers")
    assert node.exists(f"{release}/mpi4py")
    assert not node.exists(f"{release}/numpy")
    assert lab.play("site.yml", settings=wanted).succeeded().changed == 0

    node.run("rm", "-r", f"{release}/mscclpp/lib", f"{release}/sortedcontainers")
    lab.play("site.yml", settings=wanted).succeeded()
    assert evaluate(node, "mscclpp", "mscclpp.__version__") == "0.9.0"
    assert node.builds() == ["mscclpp"]


@pytest.mark.thorough
def test_mscclpp_in_an_image_with_too_old_a_dependency_and_a_gdrcopy_that_it_must_not_link(lab):
    image = lab.add("image", NO_GPU, torch=True)
    wanted = settings(lab, "mscclpp", lab.project("mscclpp"), mscclpp_downloads=downloads(lab), mscclpp_mpi=False)
    wanted.update(gpufabric_require_gpu=False, gpufabric_archs="10.0")
    package = f"{SITE}/_gpufabric/mscclpp/current/mscclpp"
    # A library that only the builder has.
    image.write("/usr/local/include/gdrapi.h", 'extern "C" void *gdr_open();\n')
    image.write("/usr/local/lib/libgdrapi.so", "")
    old = f"{SITE}/sortedcontainers-1.5.dist-info"
    image.write(f"{old}/METADATA", "Metadata-Version: 2.1\nName: sortedcontainers\nVersion: 1.5\n", user="alice")
    image.write(f"{old}/RECORD", "sortedcontainers-1.5.dist-info/METADATA,,\n", user="alice")

    refusal = lab.play("site.yml", settings=wanted).finding(image, "dependency_too_old")
    assert "mscclpp 0.9.0 needs sortedcontainers>=2, and the environment has 1.5" in refusal
    assert image.exists(f"{old}/METADATA")
    assert not image.exists(f"{SITE}/gpufabric-mscclpp.pth")
    upgrade = shlex.split(re.search(r"`(.+?)`", refusal)[1])
    image.run(*upgrade, "--index-url", lab.index_url, "--trusted-host", urlsplit(lab.index_url).hostname, user="alice")

    run = lab.play("site.yml", settings=wanted).succeeded()
    assert "import mscclpp: it needs a GPU" in run.report["hosts"]["image"]["not_tested"]
    assert image.builds() == ["mscclpp"]
    image.run("grep", "--quiet", "has_fp8_nvls", f"{package}/lib/libmscclpp.so")
    image.set_machine(B200_PAIR)
    assert evaluate(image, "mscclpp", "mscclpp.sortedcontainers.__version__") == "2.4.0"
