"""Faults in a first run, most of them in dpkg. See docs/contributing.md."""

import pytest
from support.lab.bundles import small_torch_index
from support.lab.faults import DPKG_PHASES, PREFIX, Victim, dice
from support.lab.machines import BUSY_PAIR, H100_PAIR

thorough = pytest.mark.thorough
HOLD_LOCK = """
import fcntl, os, signal
lock = open("/var/lib/dpkg/lock-frontend", "w")
fcntl.lockf(lock, fcntl.LOCK_EX)
print(os.getpid(), flush=True)
os.close(1), os.close(2)
signal.pause()
"""
HALF_CONFIGURE = r"""
mkdir -p -m 755 /root/theirs/DEBIAN && cd /root/theirs/DEBIAN
printf 'Package: theirs\nVersion: 1\nArchitecture: all\nMaintainer: none\nDescription: none\n' > control
printf '#!/bin/sh\necho once >> /root/configured\nexit 1\n' > postinst && chmod 755 postinst
dpkg-deb --build /root/theirs && ! dpkg --install /root/theirs.deb
"""


@pytest.fixture
def victim(lab):
    return Victim(lab, "rdma")


@pytest.fixture
def in_dpkg(request, victim):
    """Starts a run, and returns when it waits at a seeded point of that phase of dpkg."""
    chance = dice(request.node.name)

    def start(phase, **options):
        program, calls = DPKG_PHASES[phase]
        return victim.start_until_held(program, chance.randint(1, calls), **options)

    return start


@thorough
def test_faults_controller_killed_after_each_task_of_a_first_run(lab):
    struck = Victim(lab, "rdma,nvshmem,job_env,ssh_mesh").kill_controller_after_each_task()
    receipts = {f"Write the receipt of {name}" for name in ("rdma", "nvshmem", "job_env", "ssh_mesh")}
    assert {"Observe", "Install the RDMA packages", *receipts, "Report"} <= set(struck)


@pytest.mark.parametrize("phase", ["unpack", pytest.param("trigger", marks=thorough)])
def test_faults_power_lost_in_dpkg(victim, in_dpkg, phase):
    play = in_dpkg(phase)
    victim.node.kill()
    victim.node.start()
    assert play.wait().rc != 0
    assert {"unpack": "must be reinstalled", "trigger": "half configured"}[phase] in victim.dpkg_damage()
    victim.assert_recovers()


@thorough
def test_faults_dpkg_killed_and_repaired_only_when_the_node_is_idle(victim, in_dpkg):
    play = in_dpkg("configure")
    victim.kill_dpkg()
    assert "apt_failed" in play.wait().findings(victim.node)
    damage = victim.dpkg_damage()
    assert "half configured" in damage

    victim.node.set_machine(BUSY_PAIR)
    assert victim.start().wait().status(victim.node) == "deferred"
    assert victim.dpkg_damage() == damage
    victim.node.set_machine(H100_PAIR)
    victim.assert_recovers()


def test_faults_dpkg_interrupted_by_someone_else_is_left_alone(victim):
    victim.arm("dpkg-deb")
    theirs = "apt-get update && apt-get install --yes --no-install-recommends libnuma-dev"
    apt = victim.lab.start("ssh", f"root@{victim.node.name}", theirs, cwd=victim.lab.folder)
    apt.until(victim.is_held)
    victim.kill_dpkg()
    assert apt.wait().rc != 0
    before = victim.node.fingerprint("/var/lib/dpkg/status", "/var/lib/dpkg/updates")

    assert "unfinished: libnuma" in victim.start().wait().finding(victim.node, "dpkg_interrupted")
    assert victim.node.fingerprint("/var/lib/dpkg/status", "/var/lib/dpkg/updates") == before


@thorough
def test_faults_apt_outlives_the_controller_and_the_module(victim, in_dpkg):
    in_dpkg("unpack").kill()
    pids, names = zip(*victim.held_processes(), strict=True)
    apt = names.index("apt-get")
    victim.node.run("kill", "-KILL", pids[apt + 1])
    victim.release_node()
    victim.node.run("tail", f"--pid={pids[apt]}", "-f", "/dev/null")
    assert victim.dpkg_damage() == ""
    assert victim.node.exists("/usr/bin/ibv_devinfo")
    victim.assert_recovers()


@thorough
def test_faults_dpkg_lock_held_too_long_and_then_no_room_for_packages(victim):
    holder = victim.node.run("setsid", "--fork", "python3", "-c", HOLD_LOCK).stdout.strip()
    assert f"process {holder}" in victim.start(gpufabric_lock_timeout=1).wait().finding(victim.node, "apt_locked")
    victim.node.run("kill", holder)

    with victim.full_disk("/var/cache/apt/archives", free=4096):
        assert "free space" in victim.start().wait().finding(victim.node, "apt_failed")
    victim.assert_recovers()


@thorough
def test_faults_power_lost_while_uv_fills_the_environment(lab):
    victim = Victim(lab, "python_env")
    victim.settings.update(gpufabric_index_url=lab.index_url, python_env_torch_index_url=small_torch_index(lab))
    play = victim.start_until_held("venv")
    victim.node.kill()
    victim.node.start()
    assert play.wait().rc != 0
    assert ".scratch-" in victim.node.run("ls", "-A", f"{PREFIX}/uv").stdout
    assert not victim.node.exists(f"{PREFIX}/venv")
    victim.assert_recovers()
    victim.node.run(f"{PREFIX}/venv/bin/python", "-c", "import torch", user="alice")


@thorough
def test_faults_two_first_runs_at_once(lab):
    victim = Victim(lab, "rdma,nvshmem,job_env,ssh_mesh")
    first = victim.start_until_held("dpkg-deb")
    second = victim.start()
    second.until(lambda: victim.node.modules().count("rdma_packages") == 2)
    victim.release_node()
    first.wait().succeeded()
    second.wait().succeeded()
    assert victim.assert_recovers().changed == 0


@thorough
def test_faults_of_the_nodes_own_making_are_named(lab):
    victim = Victim(lab, "rdma")
    node = victim.node
    node.run("sh", "-c", "apt-get update && apt-mark hold libibverbs-dev")
    assert "apt-mark unhold libibverbs-dev" in victim.start().wait().finding(node, "apt_failed")
    node.run("apt-mark", "unhold", "libibverbs-dev")

    node.run("sh", "-c", HALF_CONFIGURE)
    assert "unfinished: theirs" in victim.start().wait().finding(node, "dpkg_interrupted")
    assert node.run("cat", "/root/configured").stdout == "once\n"

    node.run("sh", "-c", "dpkg --purge theirs && mkdir /noexec && mount -t tmpfs -o noexec,mode=755 tmpfs /noexec")
    play = victim.start(gpufabric_components="nvshmem", gpufabric_prefix="/noexec/stack").wait()
    assert "it is under /noexec" in play.finding(node, "folder_noexec")
