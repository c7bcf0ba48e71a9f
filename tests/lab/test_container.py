"""A running container as the target, under the real Podman."""

import pytest
from support.lab.building import SITE, builds, settings
from support.lab.podman import inside, install_podman, start_container


@pytest.mark.thorough
def test_deepep_in_a_container_that_is_missing_stopped_and_recreated(lab):
    node = lab.add("gpu01", torch=True)
    install_podman(node)
    wanted = settings(lab, deepep_src=lab.project("deepep").checkout, gpufabric_python=None, gpufabric_container="box")

    def with_torch(root):
        node.run("python3", "-m", "venv", "--without-pip", f"{root}/opt/venv")
        node.write(f"{root}/opt/venv/lib/python3.11/site-packages/torch.pth", SITE)

    assert "there is no container box" in lab.play("site.yml", settings=wanted).finding(node, "container_missing")
    start_container(node, with_torch, "/opt/env:ro")
    assert "in the container box" in lab.play("site.yml", settings=wanted).succeeded().output
    assert inside(node, "python3", "-c", "import deep_ep; print(deep_ep.__file__)").startswith("/opt/venv/")
    assert not node.exists("/opt/gpufabric/nvshmem")
    second = lab.play("site.yml", settings=wanted).succeeded()
    assert (second.changed, second.modules["gpu01"]) == (0, ["observe", "verify"])

    node.run("podman", "stop", "--time=0", "box")
    assert "is not running" in lab.play("site.yml", settings=wanted).finding(node, "container_stopped")
    start_container(node, with_torch, "/opt/env:ro")
    assert lab.play("site.yml", settings=wanted).succeeded().states(node)["deepep"] == "applied"
    assert builds(lab) == {"gpu01": ["deepep"]}
