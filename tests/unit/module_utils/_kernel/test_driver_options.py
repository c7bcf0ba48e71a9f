from ansible_collections.gpufabric.stack.plugins.module_utils._base.sysroot import Sysroot
from ansible_collections.gpufabric.stack.plugins.module_utils._facts.nvidia import has_ibgda_options
from ansible_collections.gpufabric.stack.plugins.module_utils._kernel import driver_options
from hypothesis import given
from hypothesis import strategies as st


def test_modprobes_order_decides_which_dwords_count(tmp_path):
    files = {
        "lib/modprobe.d/50-a.conf": 'options nvidia DWORDS="Masked=1"',
        "etc/modprobe.d/50-a.conf": "options nvidia DWORDS=Early=1\n#options nvidia DWORDS=No=1",
        "lib/modprobe.d/60-b.conf": '\ufeffoptions\tnvidia-current-open X=1 \\\r\n DWORDS="A=1; B=0x2"\r\n',
        "etc/modprobe.d/70-c.conf": "options nvidia_drm DWORDS=Other=1",
        "etc/modprobe.d/80-d.conf.bak": "options nvidia DWORDS=Backup=1",
    }
    for name, content in files.items():
        (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / name).write_text(content.replace("DWORDS", driver_options.DWORDS))
    assert [found["value"] for found in driver_options.configured(Sysroot(str(tmp_path)))] == ["Early=1", "A=1; B=0x2"]


@given(st.dictionaries(st.sampled_from(["RmA", "RmB", "PeerMappingOverride"]), st.sampled_from(["0", "1", "0x20"])))
def test_merging_keeps_the_users_dwords_and_is_stable(theirs):
    merged = driver_options.merged_dwords("; ".join(f"{name}={value}" for name, value in theirs.items()))
    assert dict(word.split("=") for word in merged.split(";")[:-1]) == {**theirs, "PeerMappingOverride": "1"}
    assert has_ibgda_options({"EnableStreamMemOPs": "1", "RegistryDwords": merged})
    assert driver_options.merged_dwords(merged) == merged
