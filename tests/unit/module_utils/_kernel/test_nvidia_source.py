from ansible_collections.gpufabric.stack.plugins.module_utils._kernel import nvidia_source


def test_the_loaded_drivers_tree_is_chosen_in_its_flavour(tmp_path):
    layouts = {"nvidia-535.1.02/nvidia": "NVIDIA", "nvidia-580.9/kernel/nvidia": "NVIDIA"}
    layouts["nvidia-580.9/kernel-open/nvidia"] = "Dual MIT/GPL"
    for folder, licence in layouts.items():
        (tmp_path / "usr/src" / folder).mkdir(parents=True)
        (tmp_path / "usr/src" / folder / "nv-p2p.h").touch()
        (tmp_path / "usr/src" / folder / "nv.c").write_text(f'MODULE_LICENSE("{licence}");')
    trees = nvidia_source.trees(str(tmp_path))
    assert nvidia_source.choose(trees, "580.9", "open") == f"{tmp_path}/usr/src/nvidia-580.9/kernel-open/nvidia"
    assert nvidia_source.choose(trees, "580.9", "proprietary") == f"{tmp_path}/usr/src/nvidia-580.9/kernel/nvidia"
    assert nvidia_source.choose(trees, "535.1.02", "open") is None
