from support.host_faults import only, verify
from support.host_network import shm
from support.lab.machines import SINGLE_H200

FULL = {"host_health.shm": {"bytes": 1 << 34, "free_bytes": 3 << 20, "read_only": False}}


def test_the_need_grows_with_the_gpus():
    assert only(verify(files=shm(64)), "shm_too_small") == "/dev/shm has 64 MiB, and 2 GPUs should have 128 MiB or more"
    assert (verify(files=shm(128)), verify(SINGLE_H200, shm(64))) == ({}, {})


def test_the_last_mount_counts():
    assert verify(files={"proc/mounts": "\n".join(shm(mib)["proc/mounts"] for mib in (64, 1024))}) == {}


def test_it_is_read_only():
    assert only(verify(files=shm(1024, "ro")), "shm_unusable") == "/proc/mounts has /dev/shm as ro"


def test_only_a_running_job_may_fill_it():
    assert only(verify(facts=FULL), "shm_unusable").endswith("has only 3 MiB free")
    assert verify(facts={**FULL, "busy.state": True}) == {}
