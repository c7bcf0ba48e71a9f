import shutil

from ansible_collections.gpufabric.stack.plugins.module_utils._base.sysroot import Sysroot
from ansible_collections.gpufabric.stack.plugins.module_utils._facts.shared_memory import read_shared_memory


def test_the_running_system_is_asked_for_its_free_space():
    found = read_shared_memory(Sysroot(), {})
    assert 0 <= found["free_bytes"] <= found["bytes"] == shutil.disk_usage("/dev/shm").total


def test_a_plain_folder_is_not_measured(tmp_path):
    (tmp_path / "dev/shm").mkdir(parents=True)
    unknown = {}
    assert (read_shared_memory(Sysroot(str(tmp_path)), unknown), list(unknown)) == (None, ["host_health.shm"])
