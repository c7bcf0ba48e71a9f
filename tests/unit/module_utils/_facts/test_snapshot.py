import base64

import pytest
from ansible_collections.gpufabric.stack.plugins.module_utils._operations.snapshot import take_snapshot
from ansible_collections.gpufabric.stack.plugins.plugin_utils._store.snapshot_tree import write_tree
from support.facts import collect
from support.lab import machines

FILES = {
    "etc/os-release": "ID=ubuntu\nVERSION_ID=24.04\n",
    "etc/environment": "HF_TOKEN=hunter2\nNCCL_IB_GID_INDEX=3\n",
    "etc/nccl.conf": "# hunter2\nNCCL_IB_HCA=mlx5\n",
    "etc/shadow": "root:hunter2",
    "proc/cmdline": "ro iscsi_password=hunter2 iommu=pt",
    "proc/7/cmdline": "train\0--token\0hunter2",
    "usr/local/cuda/bin/nvcc": "#!/bin/sh\n# hunter2",
    "usr/local/cuda/version.json": '{"cuda": {"version": "13.0.1"}}',
    "var/lib/dpkg/status": "Package: hunter2\n\nPackage: libibverbs1\nStatus: install ok installed\nVersion: 50\n",
}


@pytest.mark.parametrize("machine", ["H100_PAIR", "MI300X_PAIR", "PCIE_PAIRS"])
def test_a_snapshot_gives_the_same_facts_and_no_secret(tree, tmp_path_factory, machine):
    original, saved = tree(getattr(machines, machine), FILES), tmp_path_factory.mktemp("saved") / "gpu01"
    write_tree(take_snapshot(str(original), 20), saved)
    assert collect(sysroot=str(saved)) == collect(sysroot=str(original))
    assert not [path for path in saved.rglob("*") if path.is_file() and b"hunter2" in path.read_bytes()]


def test_a_node_cannot_write_outside_its_tree(tmp_path):
    outside, content = tmp_path / "outside", base64.b64encode(b"x").decode()
    outside.mkdir()
    for files, links in (({"/../outside/x": content}, {}), ({"/link/x": content}, {"/link": str(outside)})):
        with pytest.raises((ValueError, OSError)):
            write_tree({"folders": [], "files": files, "links": links}, tmp_path / "tree")
    write_tree({"folders": [], "files": {}, "links": {"/link": str(outside)}}, tmp_path / "tree")
    assert (tmp_path / "tree/link").resolve().is_relative_to(tmp_path / "tree")
    assert not list(outside.iterdir())
