from dataclasses import replace

import pytest
from support.gpu_diagnosis import diagnose, evidence, hidden, with_gpu
from support.gpu_faults import (
    AMD,
    DEVICES,
    DROPPED,
    GPU_PORT,
    GUEST,
    H100,
    RAIL,
    SWITCH,
    TRANSLATED,
    acs,
    probe,
    read,
)


def test_acs_redirects_at_the_switch_of_a_gpu_and_its_nic():
    facts = read(RAIL, {f"{GPU_PORT}/config": acs(0x1D)})
    line = f"{DEVICES}/0000:17:02.0/config: ACS control is 0x001d (ReqRedir+ CmpltRedir+)"
    assert evidence(diagnose(facts)) == {"pcie_acs_redirect": line}
    assert evidence(diagnose(facts, probe("pcie", DROPPED))) == {"pcie_peer_blocked": line}
    assert set(evidence(diagnose(facts, probe("nvswitch", DROPPED)))) == {"peer_writes_dropped", "pcie_acs_redirect"}


def test_acs_is_unknown_without_root():
    facts = read(RAIL, {f"{GPU_PORT}/config": acs(0x1D)[:64]})
    assert ({port["control"] for port in facts["gpu_health"]["pcie"]["acs"]}, evidence(diagnose(facts))) == ({None}, {})
    assert "only root" in facts["unknown"]["gpu_health.pcie.acs"]


def test_a_translating_iommu_drops_peer_writes():
    facts = read(H100, TRANSLATED)
    host = diagnose(facts, probe("pcie", DROPPED))
    assert evidence(host) == {"pcie_peer_blocked": f"GPU 0: {next(iter(TRANSLATED))} is DMA-FQ"}
    assert hidden(host) == {"peer_writes_dropped", "iommu_translates"}
    assert evidence(diagnose(facts, probe("pcie"))) == {}


def test_hip_ipc_fails_and_the_iommu_translates():
    failed = {"status": "failed", "detail": "it works with HSA_ENABLE_IPC_MODE_LEGACY=0"}
    host = diagnose(read(AMD, TRANSLATED), probe("xgmi", platform="rocm", ipc=failed))
    assert list(evidence(host)) == ["hip_ipc_failed", "iommu_translates"]


@pytest.mark.parametrize(
    ("machine", "files", "name", "pci"),
    [
        (with_gpu(H100, 1, pcie_width=8), {}, "GPU 1", "0000:2a:00.0"),
        (with_gpu(H100, 1, pcie_width=8), GUEST, "GPU 1", "0000:2a:00.0"),
        (replace(H100, ports=(replace(RAIL.ports[0], pcie_width=8),)), {}, "mlx5_0", "0000:19:00.0"),
        (H100, {f"{SWITCH}/current_link_width": "8"}, "GPU 0", "0000:16:00.0"),
    ],
)
def test_a_narrow_pcie_link(machine, files, name, pci):
    line = f"{name}: {DEVICES}/{pci}/current_link_width is 8, not 16"
    assert evidence(diagnose(read(machine, files))) == {"pcie_link_narrow": line}
