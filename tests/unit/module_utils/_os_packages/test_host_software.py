"""apt's guard, DKMS, Secure Boot and systemd, with the names and answers of the real programs."""

import os
import stat
from types import SimpleNamespace

import pytest
from ansible_collections.gpufabric.stack.plugins.module_utils._base.problem import Problem
from ansible_collections.gpufabric.stack.plugins.module_utils._base.process import TIMED_OUT, Completed
from ansible_collections.gpufabric.stack.plugins.module_utils._base.sysroot import Sysroot
from ansible_collections.gpufabric.stack.plugins.module_utils._components.gdrcopy import dkms
from ansible_collections.gpufabric.stack.plugins.module_utils._kernel import modules, secure_boot
from ansible_collections.gpufabric.stack.plugins.module_utils._os_packages import apt as _apt
from ansible_collections.gpufabric.stack.plugins.module_utils._os_packages import dpkg as _dpkg
from ansible_collections.gpufabric.stack.plugins.module_utils._os_packages import gpu_containers as _gpu_containers
from ansible_collections.gpufabric.stack.plugins.module_utils._os_packages import systemd_reload as _systemd_reload
from ansible_collections.gpufabric.stack.plugins.module_utils._receipts.receipts import why_broken
from ansible_collections.gpufabric.stack.plugins.module_utils._runtime.context import Context

DEBIAN_KEY, UBUNTU_KEY = "/var/lib/dkms/mok.pub", "/var/lib/shim-signed/mok/MOK.der"
FRAMEWORK = "/etc/dkms/framework.conf"
UBUNTU = {"/etc/os-release": "ID=ubuntu\n"}


def write(root, files):
    for name, text in files.items():
        path = root / name.lstrip("/")
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_text(text)


@pytest.mark.parametrize(
    ("package", "allowed"),
    [
        ("linux-headers-6.8.0-1051-nvidia", True),
        ("linux-headers-6.8.0-1043-nvidia-64k", True),
        ("linux-headers-nvidia-hwe-24.04", True),
        ("linux-nvidia-headers-6.8.0-1043", True),
        ("linux-nvidia-6.17-headers-6.17.0-1008", True),
        ("linux-image-6.8.0-1051-nvidia", False),
        ("linux-nvidia-hwe-24.04", False),
        ("linux-modules-nvidia-580-open-nvidia-hwe-24.04", False),
        ("nvidia-headless-580", False),
        ("amdrocm7.14", False),
        ("amdrocm-core-dev7.14", False),
        ("rocm-core", False),
    ],
)
def test_apt_may_install_the_headers_of_nvidia_kernels_but_no_driver_or_toolkit(package, allowed):
    harm = _apt.forbidden(_apt.parse_simulation(f"Inst {package} (1 x [arm64])\n"))
    assert harm == ([] if allowed else [f"install or change {package}"])


@pytest.mark.parametrize(
    ("machine", "filed_under", "installed"),
    [
        ("x86_64", "x86_64", True),
        ("x86_64", "amd64", True),
        ("aarch64", "aarch64", True),
        ("aarch64", "arm64", True),
        ("aarch64", "64k-arm64", False),  # another kernel
    ],
)
def test_dkms_files_a_module_under_either_name_of_the_architecture(
    tmp_path, monkeypatch, machine, filed_under, installed
):
    monkeypatch.setattr(modules, "DKMS_TREE", tmp_path)
    monkeypatch.setattr(os, "uname", lambda: SimpleNamespace(release="6.8.0-1043-nvidia", machine=machine))
    (tmp_path / "gdrdrv/built").mkdir(parents=True)
    (tmp_path / f"gdrdrv/kernel-6.8.0-1043-nvidia-{filed_under}").symlink_to("built")
    assert (dkms.is_installed(), why_broken({"dkms": ["gdrdrv"]}) is None) == (installed, installed)


def test_dkms_asks_no_questions(tmp_path, monkeypatch):
    write(tmp_path, {"dkms": f'#!/bin/sh\necho "$DEBIAN_FRONTEND $1" >{tmp_path}/called\n'})
    (tmp_path / "dkms").chmod(0o755)
    monkeypatch.setenv("PATH", str(tmp_path))
    monkeypatch.setenv("DEBIAN_FRONTEND", "teletype")
    dkms.reinstall(Context({"prefix": str(tmp_path)}), "2.5.2")
    assert (tmp_path / "called").read_text() == "noninteractive install\n"


def test_a_dkms_that_hangs_is_not_called_a_compile_error(tmp_path, monkeypatch):
    monkeypatch.setattr(dkms, "run", lambda argv, **options: Completed(TIMED_OUT, "", "dkms did not finish"))
    with pytest.raises(Problem, match="DKMS did not finish"):
        dkms.reinstall(Context({"prefix": str(tmp_path)}), "2.5.2")


def under_secure_boot(root, monkeypatch, files, stdout="{} is not enrolled", stderr=""):
    write(root, {secure_boot._SECURE_BOOT: "\x06\0\0\0\x01", DEBIAN_KEY: "", UBUNTU_KEY: "", **files})
    monkeypatch.setattr(secure_boot, "run", lambda argv: Completed(0, stdout.format(argv[-1]), stderr))
    return secure_boot.unenrolled_key(Sysroot(str(root)))


@pytest.mark.parametrize(
    ("files", "certificate"),
    [
        ({FRAMEWORK: "# mok_certificate=/no\n"}, DEBIAN_KEY),
        (UBUNTU, UBUNTU_KEY),
        ({**UBUNTU, FRAMEWORK: "mok_certificate=/no\n"}, UBUNTU_KEY),
        ({**UBUNTU, f"{FRAMEWORK}.d/site.conf": "mok_signing_key=/k\nmok_certificate='/site.der'\n"}, "/site.der"),
        (
            {
                FRAMEWORK: "mok_certificate=/no\n",
                f"{FRAMEWORK}.d/10.conf": "mok_certificate=/no\n",
                f"{FRAMEWORK}.d/9.conf": 'mok_certificate=/no\nmok_certificate="/keys/${kernelver}.der"\n',
                f"{FRAMEWORK}.d/99.conf.bak": "mok_certificate=/no\n",
            },
            f"/keys/{os.uname().release}.der",
        ),
    ],
)
def test_the_certificate_is_the_one_that_dkms_signs_with(tmp_path, monkeypatch, files, certificate):
    reason = under_secure_boot(tmp_path, monkeypatch, {**files, certificate: ""})
    assert reason == f"Secure Boot is on, and {certificate} is not enrolled"


@pytest.mark.parametrize(
    ("stdout", "stderr", "reason"),
    [
        ("{} is already enrolled", "", None),
        ("{} is already in db", "", None),
        ("", "mok.pub is already in the built-in trusted keyring", None),
        ("{} is already in the enrollment request", "", "has yet to be confirmed"),
        ("{} is blocked in dbx", "", "is blocked in dbx"),
    ],
)
def test_only_a_finished_enrolment_counts(tmp_path, monkeypatch, stdout, stderr, reason):
    found = under_secure_boot(tmp_path, monkeypatch, {}, stdout, stderr)
    assert found is None if reason is None else reason in found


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
