import pytest
from ansible_collections.gpufabric.stack.plugins.module_utils._base.sysroot import Sysroot
from ansible_collections.gpufabric.stack.plugins.module_utils._facts.parts import adapter_serial
from ansible_collections.gpufabric.stack.plugins.module_utils._operations.observe.entries import MOST_INCIDENTS
from support.gpu_diagnosis import with_gpu
from support.lab.machines import H100_PAIR
from support.logbook import WatchedNode, with_port, xid

GPU, PORT = H100_PAIR.gpus[1], H100_PAIR.ports[1]
COUNTERS = f"/sys/class/infiniband/{PORT.device}/ports/1/counters"
ASKS = "GPU recovery action changed from 0x0 (None) to 0x1 (GPU Reset Required)"
DONE = "GPU recovery action changed from 0x1 (GPU Reset Required) to 0x0 (None)"


@pytest.fixture
def node(tmp_path):
    node = WatchedNode(tmp_path)
    assert node.look() == {}
    return node


def test_an_xid_names_the_gpu_its_serial_and_the_action_until_the_reboot_and_is_remembered_after_it(node):
    node.log(xid(119, "Timeout waiting for RPC from GSP."))
    line = f"GPU 1 at {GPU.pci}: Xid 119 at 2027-01-15 08:00 UTC: Timeout waiting for RPC from GSP. "
    assert node.look() == {"gpu_xid": f"{line}NVIDIA's action: reset the GPU; serial number 1601"}
    assert node.host["status"] == "failed"
    node.wait(100)
    node.records = []  # the kernel's log has wrapped
    assert set(node.look()) == {"gpu_xid"}
    node.reboot()
    assert node.look() == {}
    node.log(xid(48), xid(48))
    found = node.look()["gpu_xid"]
    assert "Xid 48 2 times" in found
    assert found.endswith("it has failed once before, on 2027-01-15 08:00 UTC (Xid 119)")


def test_a_new_gpu_in_the_same_slot_has_no_past(node):
    node.log(xid(119))
    node.look()
    node.reboot()
    node.uuids = {1: "GPU-new-99"}
    node.log(xid(48))
    assert node.look()["gpu_xid"].endswith("serial number 1699")


def test_a_gpu_that_fell_off_the_bus_is_named_by_the_serial_that_it_had(node):
    node.machine = with_gpu(H100_PAIR, 1, lost=True)
    node.log(f"NVRM: GPU {GPU.pci}: GPU has fallen off the bus.")
    found = node.look()
    assert found["gpu_xid"].endswith("NVIDIA's action: restart the machine; serial number 1601")
    assert found["gpu_lost"].endswith("serial number 1601")


@pytest.mark.parametrize(
    "messages",
    [
        [xid(13), xid(31), xid(43), xid(45), xid(63), xid(94)],
        [xid(145, "RLW_CTRL Nonfatal XC0")],
        ["nvidia-nvswitch3: SXid (PCI:0000:05:00.0): 12028, Non-fatal, Link 32"],
        [xid(119), "NVRM: loading NVIDIA UNIX x86_64 Kernel Module  580.65.06"],
        [xid(119), xid(154, ASKS), xid(154, DONE)],
    ],
)
def test_what_is_harmless_or_mended_is_no_alarm(node, messages):
    node.log(*messages)
    assert node.look() == {}


def test_an_old_xid_is_no_alarm_until_it_comes_again(node):
    node.log(xid(119), xid(119))
    node.wait(25)
    assert (set(node.look()), node.host["status"]) == ({"gpu_xid_old"}, "ready")
    node.log(xid(119))
    assert set(node.look()) == {"gpu_xid"}


def test_the_drivers_own_state_tells_that_a_reset_is_due_and_that_it_was_done(node):
    assert "recovery action is reset; serial number 1601" in node.look(recovery="reset")["gpu_needs_recovery"]
    node.log(xid(119), xid(154, ASKS))
    assert set(node.look(recovery="reset")) == {"gpu_xid"}
    assert node.look(recovery="none") == {}


def test_a_fatal_sxid_fails_the_node_and_an_unknown_xid_warns(node):
    node.log(xid(999))
    assert (set(node.look()), node.host["status"]) == ({"gpu_xid_unknown"}, "degraded")
    node.log("nvidia-nvswitch0: SXid (PCI:0000:05:00.0): 20034, Fatal, Link 30 LTSSM Fault Up")
    assert node.look()["nvswitch_sxid"].startswith("the NVSwitch at 0000:05:00: SXid 20034")
    assert (node.look(accept=True), node.look()) == ({}, {})


def test_a_container_is_not_failed_for_another_gpu_of_its_host(node):
    node.files = {"/.dockerenv": ""}
    node.log("NVRM: Xid (PCI:0000:ee:00): 79, GPU has fallen off the bus.")
    assert "gpu_xid" not in node.look()
    node.log(xid(79))
    assert "gpu_xid" in node.look()


def test_a_flap_counts_from_the_first_look_stays_for_a_day_and_is_remembered(tmp_path):
    node = WatchedNode(tmp_path)
    node.machine = with_port(H100_PAIR, 1, link_downed=5)
    assert node.look() == {}
    node.machine = with_port(H100_PAIR, 1, link_downed=7)
    assert node.look()["link_flapped"].startswith(f"mlx5_1:1 at {PORT.pci}: link_downed at 2027-01-15 08:00 UTC: it")
    node.wait(23)
    assert "went from 5 to 7" in node.look()["link_flapped"]
    node.wait(2)
    assert node.look() == {}
    node.machine = with_port(H100_PAIR, 1, link_downed=8)
    assert "failed once before" in node.look()["link_flapped"]


def test_a_reboot_cleared_counters_and_a_repair_are_no_flaps(node):
    node.reboot()
    for changes in ({"link_downed": 2}, {"link_downed": 0}, {"link_downed": 1, "active": False}, {"link_downed": 1}):
        node.machine = with_port(H100_PAIR, 1, **changes)
        assert "link_flapped" not in node.look()
    assert [(one["cause"], one["state"]) for one in node.book["incidents"]] == [("its link went down", "closed")]


def test_an_ethernet_port_flaps_by_its_carrier(node):
    node.machine = with_port(H100_PAIR, 1, link_layer="Ethernet")
    for count in (1, 2):
        node.files = {"/sys/class/net/eth1/carrier_down_count": f"{count}\n"}
        assert ("link_flapped" in node.look()) == (count == 2)


@pytest.mark.parametrize(("step", "alarm"), [(25, False), (50, True)])
def test_symbol_errors_are_judged_by_their_rate_however_often_we_look(node, step, alarm):
    for number in range(1, 9):
        node.wait(0.25)
        node.files = {f"{COUNTERS}/symbol_error": str(step * number)}
        found = node.look()
    assert ("link_errors" in found) == alarm


def test_pcie_errors_count_unless_they_are_unsupported_requests(node):
    for unsupported, total, alarm in ((0, 0, False), (4, 4, False), (4, 5, True)):
        text = f"CmpltTO {total - unsupported}\nUnsupReq {unsupported}\nTOTAL_ERR_NONFATAL {total}\n"
        node.files = {f"/sys/bus/pci/devices/{GPU.pci}/aer_dev_nonfatal": text}
        assert (f"GPU 1 at {GPU.pci}: aer_dev_nonfatal" in node.look().get("link_errors", "")) == alarm


def test_the_logbook_stays_small_and_keeps_what_is_open(node):
    node.log(*[xid(119), "NVRM: loading NVIDIA UNIX"] * 300, xid(79))
    assert ("Xid 79" in node.look()["gpu_xid"], len(node.book["incidents"])) == (True, MOST_INCIDENTS)


def test_an_adapters_serial_is_read_from_its_product_data(node):
    vpd = node.root / f"sys/bus/pci/devices/{PORT.pci}/vpd"
    assert adapter_serial(Sysroot(str(node.root)), PORT.pci) is None
    vpd.write_bytes(b"\x82\x0a\x00ConnectX-7\x90\x30\x00PN\x04MCX7SN\x0eMT2301X00001  V3\x02ab")
    assert adapter_serial(Sysroot(str(node.root)), PORT.pci) == "MT2301X00001"
