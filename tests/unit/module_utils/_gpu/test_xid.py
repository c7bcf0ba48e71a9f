import pytest
from ansible_collections.gpufabric.stack.plugins.module_utils._gpu.xid import parse_xid

XID = "NVRM: Xid (PCI:0000:3b:00): "


@pytest.mark.parametrize(
    ("message", "code", "action"),
    [
        (f"{XID}79, pid=9962, name=python, GPU has fallen off the bus.", 79, "reboot"),
        ("NVRM: Xid (0000:3B:00): 119, Timeout waiting for RPC from GSP!", 119, "reset"),
        ("NVRM: Xid (PCI:0000:3b:00 GPU-I:05): 94, pid=7194, Contained: CE User Channel (0x9).", 94, "application"),
        (f"{XID}54, Auxiliary power is not connected", 54, "power"),
        (f"{XID}63, Row Remapper: New row marked for remapping", 63, "none"),
        (f"{XID}149, NETIR_INT  Fatal   XC0 i0 Link -1", 149, "reset"),
        (f"{XID}145, RLW_CTRL Nonfatal XC0 i0 Link 00", 145, "none"),
        (f"{XID}154, GPU recovery action changed from 0x0 (None) to 0x2 (Node Reboot Required)", 154, "reboot"),
        (f"{XID}154, GPU recovery action changed from 0x0 (None) to 0x4 (Drain and Reset)", 154, "reset"),
        (f"{XID}154, GPU recovery action changed from 0x1 (GPU Reset Required) to 0x0 (None)", 154, "none"),
        (f"{XID}999, something new", 999, "unknown"),
        ("nvidia-nvswitch0: SXid (PCI:0000:3b:00.0): 20034, Fatal, Link 30 LTSSM Fault Up", 20034, "switch"),
        ("nvidia-nvswitch3: SXid (PCI:0000:3b:00.0): 12028, Non-fatal, Link 32 egress error", 12028, "none"),
        ("NVRM: GPU 0000:3b:00.0: GPU has fallen off the bus.", 79, "reboot"),
        ("NVRM: The NVIDIA GPU 0000:3b:00.0\nNVRM: (PCI ID: 10de:2330) has\nNVRM: fallen off the bus", 79, "reboot"),
    ],
)
def test_the_code_the_place_and_the_action(message, code, action):
    xid = parse_xid(message)
    assert (xid.slot, xid.code, xid.action) == ("0000:3b:00", code, action)


@pytest.mark.parametrize("message", ["NVRM: GPU at PCI:0000:3b:00: GPU-509d8ab3", "r8169 eth0: RTL8168h, XID 541", ""])
def test_other_messages_are_no_xid(message):
    assert parse_xid(message) is None
