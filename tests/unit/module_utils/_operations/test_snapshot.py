import pytest
from ansible_collections.gpufabric.stack.plugins.module_utils._operations.snapshot import Snapshot, take_snapshot
from ansible_collections.gpufabric.stack.plugins.plugin_utils._store.snapshot_tree import write_tree
from support.facts import checked, collect
from support.lab import machines
from support.lab.tree import write_tree as write_machine

FILES = {
    "etc/os-release": "ID=ubuntu\nVERSION_ID=24.04\n",
    "etc/environment": "HF_TOKEN=hunter2\nNCCL_IB_GID_INDEX=3\nGLOO_SOCKET_IFNAME=eth0\n",
    "etc/nccl.conf": "# hunter2\nNCCL_IB_HCA=mlx5\n",
    "etc/shadow": "root:hunter2",
    "proc/cmdline": "ro iscsi_password=hunter2 iommu=pt",
    "proc/mounts": "//nas/a /mnt cifs username=hunter2 0 0\ntmpfs /dev/shm tmpfs rw,size=65536k 0 0\n",
    "proc/7/cmdline": "train\0--token\0hunter2",
    "usr/local/cuda/bin/nvcc": "#!/bin/sh\n# hunter2",
    "usr/local/cuda/version.json": '{"cuda": {"version": "13.0.1"}}',
    "var/lib/dpkg/status": "Package: hunter2\n\nPackage: libibverbs1\nStatus: install ok installed\nVersion: 50\n",
}


@pytest.mark.parametrize("machine", ["H100_PAIR", "MI300X_PAIR", "PCIE_PAIRS"])
def test_a_snapshot_gives_the_same_facts_and_no_secret(tmp_path, machine):
    original, saved = tmp_path / "original", tmp_path / "gpu01"
    write_machine(getattr(machines, machine), original)
    for name, text in FILES.items():
        (original / name).parent.mkdir(parents=True, exist_ok=True)
        (original / name).write_text(text)
    write_tree(checked(Snapshot, take_snapshot(str(original), 20)), saved)
    assert collect(sysroot=str(saved)) == collect(sysroot=str(original))
    assert not [path for path in saved.rglob("*") if path.is_file() and b"hunter2" in path.read_bytes()]
