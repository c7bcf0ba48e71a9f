import subprocess

from ansible_collections.gpufabric.stack.plugins.module_utils._base.sysroot import Sysroot
from ansible_collections.gpufabric.stack.plugins.module_utils._operations.prove import paths
from support.lab.machines import H100_PAIR
from support.lab.tree import write_tree

# Of two adapters, the first has a DMA function. The other answers ENODEV, as libmlx5 does.
VERBS = """
#include <stdio.h>
static const char *devices[] = {"mlx5_0", "mlx5_1", 0};
void *ibv_get_device_list(int *count) { *count = 2; return devices; }
void *ibv_get_device_name(void *device) { return device; }
void *ibv_open_device(void *device) { return device; }
int ibv_close_device(void *context) { return 0; }
_Bool mlx5dv_is_supported(void *device) { return 1; }
int mlx5dv_get_data_direct_sysfs_path(void *context, char *path, size_t size) {
    return context == devices[0] ? snprintf(path, size, "/devices/pci0000:27/0000:2b:00.0") < 0 : 19;
}
"""


def test_the_slower_end_of_the_pcie_path_counts_and_data_direct_names_its_gpu(tmp_path, monkeypatch):
    write_tree(H100_PAIR, tmp_path)
    adapter = (tmp_path / "sys/bus/pci/devices/0000:19:00.0").resolve()
    (adapter / "max_link_speed").write_text("64.0 GT/s PCIe\n")
    (adapter.parents[2] / "max_link_speed").write_text("32.0 GT/s PCIe\n")
    library = str(tmp_path / "verbs.so")
    subprocess.run(["gcc", "-shared", "-fPIC", "-xc", "-", "-o", library], input=VERBS, text=True, check=True)
    monkeypatch.setattr(paths, "LIBRARIES", (library, library))
    assert paths.read_paths(Sysroot(str(tmp_path)), data_direct=True) == {
        "mlx5_0": {"pcie_gbps": 512, "data_direct_gpu": "0000:2a:00.0"},
        "mlx5_1": {"pcie_gbps": None, "data_direct_gpu": None},
    }
    monkeypatch.setattr(paths, "LIBRARIES", (library, "libc.so.6"))  # a libmlx5 from before Data Direct
    assert paths.read_paths(Sysroot(str(tmp_path)), data_direct=True)["mlx5_0"]["data_direct_gpu"] is None
