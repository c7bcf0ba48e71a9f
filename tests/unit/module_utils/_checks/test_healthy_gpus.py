from dataclasses import replace

import pytest
from support.gpu_diagnosis import diagnose, evidence, with_gpu
from support.gpu_faults import (
    AMD,
    B200,
    GPU_PORT,
    GUEST,
    H100,
    IMEX,
    MANAGER,
    NVLSM,
    RAIL,
    ROOT_PORT,
    SWITCH,
    SWITCHES,
    TRANSLATED,
    TRAY,
    acs,
    manager_package,
    read,
)
from support.lab import machines
from support.lab.machine import Port

HEALTHY = {
    "nvswitch": (RAIL, {**SWITCHES, **MANAGER, **manager_package("580.178.04"), **TRANSLATED}),
    "b200": (replace(B200, ports=B200.ports + RAIL.ports), {**MANAGER, **NVLSM}),
    "pcie only, with an unused fabric manager": (replace(H100, interconnect="pcie"), manager_package("1.0")),
    "a narrow slot": (with_gpu(H100, 0, pcie_width=8), {f"{GPU_PORT}/max_link_width": "8"}),
    "a narrow spare nic": (
        replace(RAIL, ports=(*RAIL.ports, Port("s", "0000:70:00.0", active=False, pcie_width=1))),
        {},
    ),
    "acs that diverts nothing": (RAIL, {f"{GPU_PORT}/config": acs(0x1), f"{ROOT_PORT}/config": acs(0x1D)}),
    "acs above a lone gpu": (H100, {f"{GPU_PORT}/config": acs(0x1D)}),
    "gb200": (with_gpu(TRAY, 0, pcie_width=1), IMEX),
    "gb200 without imex": (TRAY, {"/proc/devices": IMEX["/proc/devices"]}),
    "a guest": (RAIL, {**GUEST, f"{GPU_PORT}/config": acs(0x1D), f"{SWITCH}/current_link_width": "1"}),
    "a guest with one narrow gpu": (with_gpu(machines.SINGLE_H200, 0, pcie_width=8), GUEST),
    "a container": (H100, {**SWITCHES, **manager_package("1.0"), "/.dockerenv": ""}),
    "a container on a tray": (TRAY, {**IMEX, "/proc/71/comm": None, "/.dockerenv": ""}),
    "hidden processes": (H100, {**SWITCHES, "/proc/1/comm": None}),
    "amd": (AMD, dict.fromkeys(TRANSLATED, "identity")),
    "an amd guest": (AMD, {**GUEST, **TRANSLATED}),
}


@pytest.mark.parametrize("kind", HEALTHY)
def test_a_healthy_machine_has_no_finding(kind):
    facts = read(*HEALTHY[kind])
    assert facts["gpu_health"]
    assert evidence(diagnose(facts)) == {}
