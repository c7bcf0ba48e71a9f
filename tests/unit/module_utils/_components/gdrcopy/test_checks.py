from ansible_collections.gpufabric.stack.plugins.module_utils._base.sysroot import Sysroot
from support.host_faults import (
    only,
    verify,
)


def test_gdrdrv_is_loaded_without_its_device_file(monkeypatch):
    loaded = {"proc/devices": "Character devices:\n511 gdrdrv"}
    assert "/dev/gdrdrv is missing" in only(verify(files=loaded), "gdrdrv_device_wrong")
    assert verify(files={**loaded, "dev/gdrdrv": ""}) == verify(files={**loaded, ".dockerenv": ""}) == {}
    monkeypatch.setattr(Sysroot, "device_major", lambda root, path: 511)
    assert verify(files={**loaded, "dev/gdrdrv": ""}) == {}
    stale = verify(files={"proc/devices": "510 gdrdrv", "dev/gdrdrv": ""})
    assert "not the character device with major 510" in only(stale, "gdrdrv_device_wrong")
