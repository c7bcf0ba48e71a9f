"""What apt is never allowed to do, with the names of real packages."""

import pytest
from ansible_collections.gpufabric.stack.plugins.module_utils._os_packages.apt.simulation import (
    forbidden,
    parse_simulation,
)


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
    harm = forbidden(parse_simulation(f"Inst {package} (1 x [arm64])\n"))
    assert harm == ([] if allowed else [f"install or change {package}"])


def test_an_apt_plan_that_touches_a_driver_or_removes_anything_is_forbidden():
    simulation = (
        "Remv ucx [1.18]\nInst libibverbs1 [44.0-1] (44.0-2 x [amd64])\nInst nvidia-dkms-580 (580.1 x [amd64])\n"
        "Inst libnvidia-ml1:amd64 [535.1] (535.2 x [amd64])\nConf nvidia-dkms-580 (580.1 x [amd64])\n"
    )
    assert forbidden(parse_simulation(simulation)) == [
        "install or change libnvidia-ml1",
        "install or change nvidia-dkms-580",
        "remove ucx",
    ]


def test_open_mpis_nvidia_dependency_may_be_added_but_not_changed():
    assert forbidden(parse_simulation("Inst libxnvctrl0 (525.1 x [amd64])\n")) == []
    assert forbidden(parse_simulation("Inst libxnvctrl0 [580.1] (590.1 x [amd64])\n")) != []


def test_a_vendors_build_of_a_package_is_never_replaced():
    simulation = "Inst libibverbs1 [2507mlnx58-1.2507097] (44.0-2 x [amd64])\n"
    assert forbidden(parse_simulation(simulation)) == ["install or change libibverbs1"]
