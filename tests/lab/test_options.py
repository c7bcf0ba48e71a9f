"""The less usual ways to set components up."""

import hashlib
import io
import tarfile
import zipfile
from dataclasses import replace

import pytest
from support.lab.building import SITE, builds, evaluate
from support.lab.machines import H100_PAIR

pytestmark = pytest.mark.thorough


def test_nvshmem_with_gdrcopy_from_a_folder_and_gdrcopy_from_prebuilt_debs(lab):
    first, second = lab.add("gpu1"), lab.add("gpu2")
    gdrcopy = lab.project("gdrcopy", "2.7")
    gdrcopy.tag("v2.7")
    wanted = {"gpufabric_index_url": lab.index_url, "gpufabric_components": "nvshmem", "gdrcopy_version": "2.7"}
    wanted.update(nvshmem_profile="ibrc_gdrcopy", nvshmem_src=lab.project("nvshmem").checkout)

    run = lab.play("site.yml", nodes=[first], settings={**wanted, "gdrcopy_repo": gdrcopy.url}).succeeded()
    assert run.states(first) == {"gdrcopy": "applied", "nvshmem": "applied"}
    assert first.exists("/opt/gpufabric/nvshmem/current/lib/nvshmem_transport_ibrc.so.3")

    artifact = first.run("sh", "-c", "cat /opt/gpufabric/artifacts/gdrcopy-*.tar", input=b"").stdout
    debs = []
    with tarfile.open(fileobj=io.BytesIO(artifact)) as tar:
        for member in (member for member in tar if member.name.endswith(".deb")):
            content = tar.extractfile(member).read()
            (lab.files / member.name).write_bytes(content)
            debs.append({"url": f"{lab.files_url}/{member.name[2:]}", "checksum": hashlib.sha256(content).hexdigest()})
    lab.play("site.yml", nodes=[second], settings={"gpufabric_components": "gdrcopy", "gdrcopy_debs": debs}).succeeded()
    assert second.exists("/usr/include/gdrapi.h")
    assert builds(lab) == {"gpu1": ["gdrcopy", "nvshmem"]}


def test_python_env_installs_a_newer_nccl_and_undoes_a_downgrade(lab):
    node, python = lab.add("gpu1", torch=True), "/opt/env/bin/python"
    project, info = lab.files / "simple/nvidia-nccl-cu13", "nvidia_nccl_cu13-9.9.9.dist-info"
    project.mkdir(parents=True)
    with zipfile.ZipFile(project / "nvidia_nccl_cu13-9.9.9-py3-none-any.whl", "w") as wheel:
        wheel.writestr(f"{info}/METADATA", "Metadata-Version: 2.1\nName: nvidia-nccl-cu13\nVersion: 9.9.9\n")
        wheel.writestr(f"{info}/WHEEL", "Wheel-Version: 1.0\nRoot-Is-Purelib: true\nTag: py3-none-any\n")
        library = "nvidia/nccl/lib/libnccl.so.2"  # the real one, since torch must still import
        wheel.writestr(library, node.run("cat", f"{SITE}/{library}", input=b"").stdout)
        wheel.writestr(f"{info}/RECORD", f"{library},,\n{info}/METADATA,,\n{info}/WHEEL,,\n{info}/RECORD,,\n")
    wanted = {"gpufabric_components": "python_env", "gpufabric_python": python, "python_env_nccl": "9.9.9"}
    wanted.update(gpufabric_index_url=lab.index_url, gpufabric_fallback_index_url=f"{lab.files_url}/simple")

    for _attempt in range(2):
        assert lab.play("site.yml", settings=wanted).succeeded().states(node) == {"python_env": "applied"}
        versions = "[importlib.metadata.version(name) for name in ('nvidia-nccl-cu13', 'torch')]"
        assert evaluate(node, "importlib.metadata", versions) == "['9.9.9', '2.14.1']"
        downgrade = f"cd {SITE}; sed -i s/9.9.9/2.30.7/ {info}/*; mv {info} {info.replace('9.9.9', '2.30.7')}"
        node.run("sh", "-ec", downgrade, user="alice")


def test_job_env_has_the_compat_libraries_only_where_the_probe_needs_them(lab):
    old_driver = replace(H100_PAIR, driver_version="570.124.06", driver_cuda="12.8", compat_cuda="13.0")
    nodes = [lab.add("old", old_driver), lab.add("new", replace(H100_PAIR, compat_cuda="13.0"))]
    lab.play("site.yml", settings={"gpufabric_components": "job_env"}).succeeded()
    paths = [node.run("sh", "-lc", "echo $LD_LIBRARY_PATH", user="alice").stdout for node in nodes]
    assert [path.strip().endswith("/compat") for path in paths] == [True, False]
