import pytest
from support.host_faults import (
    GPUDIRECT,
    JOB_ENV,
    PEERMEM,
    PROPRIETARY,
    SESSION,
    SMALL,
    only,
    step,
    verify,
)


def test_peermem_is_installed_and_not_loaded():
    found = verify(PROPRIETARY, facts=PEERMEM, **GPUDIRECT)
    assert "/sys/module/nvidia_peermem/initstate" in only(found, "peer_module_not_loaded")
    assert step("gpudirect", PROPRIETARY, facts=PEERMEM).inputs["peer_module"] == "nvidia_peermem"
    assert verify(facts=PEERMEM) == {}


def test_the_module_goes_by_what_is_installed_and_two_clash():
    assert step("gpudirect", facts={**PEERMEM, "kernel.peer_modules": ["nv_peer_mem"]}).version == "nv_peer_mem"
    found = verify(facts={"kernel.loaded": ["nvidia_peermem", "nv_peer_mem"]})
    assert "/sys/module/nv_peer_mem/initstate" in only(found, "peer_modules_clash")


@pytest.mark.parametrize(
    ("files", "words"),
    [
        ({}, "/proc/70/limits, an SSH session's, is 8388608 bytes"),
        ({"etc/security/limits.conf": "* hard memlock unlimited\n#* soft memlock unlimited"}, "8388608"),
        ({"etc/security/limits.conf": "* - memlock -1", "etc/security/limits.d/z.conf": "* - memlock 64"}, "8388608"),
        ({"etc/security/limits.conf": "* - memlock unlimited", "etc/ssh/sshd_config": "UsePAM no"}, "UsePAM no"),
    ],
)
def test_ssh_sessions_lock_little_memory(files, words):
    assert words in only(verify(files={**SESSION, **files}), "ssh_memlock")


def test_under_slurm_its_daemons_limit_counts():
    found = verify(files={**SESSION, "proc/9/comm": "slurmd", "proc/9/limits": SMALL}, **JOB_ENV)
    assert "8388608 bytes" in only(found, "slurmd_memlock")
