"""Containers that a reload of systemd would harm, with the answers of the real programs."""

import os
import stat
from types import SimpleNamespace

import pytest
from ansible_collections.gpufabric.stack.plugins.module_utils._base.problem import Problem
from ansible_collections.gpufabric.stack.plugins.module_utils._base.process import Completed
from ansible_collections.gpufabric.stack.plugins.module_utils._os_packages import gpu_containers as _gpu_containers
from ansible_collections.gpufabric.stack.plugins.module_utils._os_packages.apt import dpkg as _dpkg
from ansible_collections.gpufabric.stack.plugins.module_utils._os_packages.apt import systemd_reload as _systemd_reload
from ansible_collections.gpufabric.stack.plugins.module_utils._runtime.context import Context


def write(root, files):
    for name, text in files.items():
        path = root / name.lstrip("/")
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_text(text)


@pytest.fixture
def container(tmp_path, monkeypatch):
    """Starts one with /dev/nvidiactl and /dev/nvidia0, in a cgroup of which systemd tells these properties."""
    numbers = {"nvidiactl": os.makedev(195, 255), "nvidia0": os.makedev(195, 0)}
    real_lstat = os.lstat

    def lstat(path, **options):
        number = numbers.get(os.path.basename(path))
        return SimpleNamespace(st_mode=stat.S_IFCHR, st_rdev=number) if number else real_lstat(path, **options)

    def start(properties, cgroup="/system.slice/docker-4f2a.scope"):
        write(tmp_path, {"90/cgroup": f"0::{cgroup}\n", "devices": "195 nvidia\n195 nvidiactl\n"})
        write(tmp_path, {f"90/root/dev/{name}": "" for name in numbers})
        monkeypatch.setattr(_gpu_containers, "run", lambda argv: Completed(0, f"{properties}\nId={argv[-1]}\n", ""))

    monkeypatch.setattr(os, "lstat", lstat)
    monkeypatch.setattr(_gpu_containers, "PROC", tmp_path)
    monkeypatch.setattr(_gpu_containers, "SYSTEMD", tmp_path)
    return start


@pytest.mark.parametrize(
    ("allowed", "lost"),
    [
        (["char-* m"], "/dev/nvidia0, /dev/nvidiactl"),
        (["char-* m", "/dev/char/195:255 rwm"], "/dev/nvidia0"),
        (["/dev/char/195:0 rw", "/dev/nvidiactl rwm"], None),
        (["char-195 rw"], None),
        (["char-nvidia rw"], None),
    ],
)
def test_a_container_loses_the_devices_that_systemd_does_not_know(container, allowed, lost):
    container("\n".join(["DevicePolicy=strict", *(f"DeviceAllow={entry}" for entry in allowed)]))
    expected = [f"the container in docker-4f2a.scope would lose {lost}"] if lost else []
    assert _gpu_containers.exposed_to_reload() == expected


@pytest.mark.parametrize(
    ("policy", "cgroup", "exposed"),
    [
        ("strict", "/kubepods.slice/kubepods-pod7_a.slice/cri-containerd-d254.scope", True),
        ("strict", "/machine.slice/libpod-4f2a.scope/container", True),
        ("auto", "/system.slice/docker-4f2a.scope", False),  # privileged
        ("strict", "/docker/4f2a", False),  # the cgroupfs driver
        ("strict", "/user.slice/user-1000.slice/user@1000.service/user.slice/libpod-4f2a.scope", False),
    ],
)
def test_only_containers_whose_devices_systemd_limits_are_exposed(container, policy, cgroup, exposed):
    container(f"DevicePolicy={policy}", cgroup)
    assert bool(_gpu_containers.exposed_to_reload()) == exposed


def test_work_on_a_package_that_reloads_systemd_is_deferred_unless_allowed(tmp_path, monkeypatch, container):
    container("DevicePolicy=strict")
    monkeypatch.setattr(_dpkg, "DATABASE", tmp_path)
    scripts = {
        "rdma-core.postrm": "\tsystemctl --system daemon-reload >/dev/null || true\n",
        "gdrdrv-dkms:amd64.prerm": "invoke-rc.d gdrdrv stop\n",
        "quiet.postinst": "# no daemon-reload here\nldconfig\n",
        "other.postinst": "systemctl daemon-reload\n",
    }
    write(tmp_path / "info", scripts)
    packages = ["rdma-core", "gdrdrv-dkms", "quiet"]
    _systemd_reload.require_no_harmful_reload(Context({}), "removing", ["quiet"])
    _systemd_reload.require_no_harmful_reload(Context({"allow_busy": True}), "removing", packages)
    with pytest.raises(Problem) as raised:
        _systemd_reload.require_no_harmful_reload(Context({}), "removing", packages)
    assert raised.value.finding.id == "deferred"
    assert raised.value.finding.evidence.startswith("gdrdrv-dkms, rdma-core would reload systemd; the container")
