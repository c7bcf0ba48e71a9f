"""ssh_mesh and job_env, with the real Open MPI."""

from dataclasses import replace

import pytest
from support.lab.faults import Victim
from support.lab.machines import H100_PAIR
from support.lab.sim.clocks import HOPPER_AT_MAX, STATE, parse_clocks

MESH = {"gpufabric_components": "job_env,ssh_mesh"}
HOSTFILE = "/opt/gpufabric/mesh/hostfile"
THEIRS = ("/etc/ssh/sshd_config", "/etc/ssh/ssh_config", "/root/.ssh", "/home/ops/.ssh", "/home/alice/.ssh")
SHOW = "echo $OMPI_COMM_WORLD_RANK $(hostname) $(id -un) $NCCL_IB_HCA"


def with_nic(number):
    return replace(H100_PAIR, ports=(replace(H100_PAIR.ports[0], device=f"mlx5_{number}"),))


def ssh(node, peer, *flags, user="ops"):
    return node.run("ssh", "-oBatchMode=yes", *flags, peer, "hostname", user=user, check=False)


def mpirun(node, user):
    options = ["--allow-run-as-root", "--map-by", "node", "--bind-to", "none", "-np", "4", "--hostfile", HOSTFILE]
    return sorted(
        node.run("sh", "-lc", 'exec "$@"', "sh", "mpirun", *options, "sh", "-c", SHOW, user=user).stdout.split("\n")
    )


def test_ssh_mesh_and_job_env_check_apply_mpirun_again_break_repair(lab):
    nodes = [lab.add(f"gpu{number}", with_nic(number)) for number in range(1, 5)]
    for node in nodes:
        node.run("sh", "-c", "apt-get update && apt-get install --yes --no-install-recommends openmpi-bin")
    theirs, bare = nodes[0].fingerprint(*THEIRS), nodes[0].fingerprint("/etc", "/opt")
    lab.play("site.yml", "--check", "--diff", nodes=["gpu1"], settings=MESH).succeeded()
    assert nodes[0].fingerprint("/etc", "/opt") == bare

    for user, starters in (("root", nodes[:1]), ("ops", nodes)):
        assert lab.play("site.yml", settings=MESH, user=user).succeeded().report["counts"] == {"ready": 4}
        for starter in starters:
            ranks = {line.partition(" ")[2] for line in mpirun(starter, user) if line}
            assert ranks == {f"gpu{number} {user} =mlx5_{number}:1" for number in range(1, 5)}
    assert nodes[0].read(HOSTFILE) == "".join(f"gpu{number} slots=2\n" for number in range(1, 5))
    assert nodes[0].fingerprint(*THEIRS) == theirs
    second = lab.play("site.yml", settings=MESH).succeeded()
    assert (second.changed, max(map(len, second.modules.values()))) == (0, 2)

    without_system_sshd = "systemctl stop ssh; runuser -u ops -- ssh -oBatchMode=yes gpu1 hostname; systemctl start ssh"
    assert nodes[0].run("sh", "-c", without_system_sshd).stdout == "gpu1\n"

    nodes[0].run("ssh-keygen", "-q", "-N", "", "-f", "/tmp/stranger", user="ops")
    stranger = (
        "-F/dev/null",
        "-p22345",
        "-i/tmp/stranger",
        "-oStrictHostKeyChecking=no",
        "-oUserKnownHostsFile=/dev/null",
    )
    assert "Permission denied (publickey)" in ssh(nodes[0], "gpu2", *stranger).stderr
    nodes[1].run(
        "sh", "-c", "cd /opt/gpufabric/mesh/keys; rm host host.pub; ssh-keygen -q -t ed25519 -N '' -C '' -f host"
    )
    assert "HOST IDENTIFICATION HAS CHANGED" in ssh(nodes[0], "gpu2").stderr
    nodes[2].run("systemctl", "stop", "gpufabric-mesh")
    nodes[3].run("rm", "/opt/gpufabric/env.sh")
    assert lab.play("site.yml", settings=MESH).succeeded().report["counts"] == {"ready": 4}
    assert [ssh(nodes[0], node.name).stdout for node in nodes] == [f"{node.name}\n" for node in nodes]


def test_ssh_mesh_grows_rotates_and_shrinks_and_drops_nobody_by_itself(lab):
    first, down, plain = lab.add("gpu1"), lab.add("gpu2"), lab.add("gpu3")
    plain.add_address("10.77.0.200")
    plain.run("mount", "-t", "tmpfs", "tmpfs", "/run/systemd")  # no systemd
    hostfile = lab.folder / "hostfile"
    hostfile.write_text("gpu1 slots=7\ngpu2\ngpu3 ssh_mesh_address=10.77.0.200\n")
    mesh = {"gpufabric_components": "ssh_mesh"}

    def play(*arguments, **more):
        return lab.play("site.yml", *arguments, inventory=hostfile, settings={**mesh, **more})

    play("--limit", "gpu1,gpu2").succeeded()
    assert play("--limit", "gpu1").succeeded().changed == 0
    down.stop()
    grown = play(ssh_mesh_rotation="spring")
    assert grown.states(plain) == {"ssh_mesh": "applied"}, grown.output
    assert plain.read(HOSTFILE) == "gpu1 slots=7\ngpu2 slots=2\ngpu3 slots=2\n"
    assert "gpu2" in grown.finding(first, "deferred")
    assert not plain.exists("/etc/systemd/system/gpufabric-mesh.service")

    down.start()
    first.run("systemd-run", "--unit=job", "--uid=ops", "ssh", "gpu3", "sleep", "1000")
    old_key = first.read("/opt/gpufabric/mesh/keys/user.pub")
    assert play(ssh_mesh_rotation="summer").succeeded().report["counts"] == {"ready": 3}
    assert old_key.strip() not in down.read("/opt/gpufabric/mesh/authorized_keys")
    assert first.run("systemctl", "is-active", "job").stdout == "active\n"

    play(ssh_mesh_remove="gpu2").succeeded()
    assert first.read(HOSTFILE) == "gpu1 slots=7\ngpu3 slots=2\n"
    assert "refused" in ssh(first, "gpu2", "-p22345").stderr
    assert ["/run/sshd" in node.read("/proc/1/mountinfo") for node in (first, down)] == [True, False]


@pytest.mark.thorough
def test_ssh_mesh_memlock_and_gpu_clocks_are_back_after_a_reboot(lab):
    node = lab.add("vm1", vm=True)
    settings = {"gpufabric_components": "job_env,ssh_mesh,gpu_clocks"}
    assert lab.play("site.yml", settings=settings).succeeded().status(node) == "ready"
    node.reboot()
    assert node.run("ssh", "vm1", "ulimit -l", user="ops").stdout == "unlimited\n"
    assert parse_clocks(node.read(STATE)) == [HOPPER_AT_MAX] * 2
    after = lab.play("site.yml", settings=settings).succeeded()
    assert (after.changed, after.modules["vm1"]) == (0, ["observe", "verify"])


@pytest.mark.thorough
def test_ssh_mesh_and_transfers_with_a_talking_shell_a_read_only_home_and_no_include(lab):
    victim = Victim(lab, "nvshmem,ssh_mesh")
    victim.upgrade(through_controller=True)
    first, second = victim.node, lab.add("gpu02")
    for node, greeting in ((first, "echo Welcome"), (second, '[ -z "$SSH_ORIGINAL_COMMAND" ] || printf title')):
        node.write("/home/ops/.bashrc", f"{greeting}\n{node.read('/home/ops/.bashrc')}")
    second.run("sed", "-i", "/^Include/d", "/etc/ssh/ssh_config")
    second.run("mount", "--bind", "-o", "ro", "/home/ops", "/home/ops")
    run = lab.play("site.yml", settings=victim.settings)
    assert run.status(first) == "ready", run.output
    assert "could not supply" not in run.output
    assert run.states(second) == {"nvshmem": "failed", "ssh_mesh": "applied"}, run.output
    assert "Failed to create temporary directory" in run.finding(second, "remote_tmp_unusable")
    assert "Include /etc/ssh/ssh_config.d/*.conf" in run.finding(second, "mesh_login_failed")


def test_a_second_user_comes_and_goes_and_launchers_get_the_settings_and_the_healthy_nodes(lab):
    first, second = nodes = [lab.add(name, toolkit=False) for name in ("gpu01", "gpu02")]
    wanted = {"gpufabric_components": "job_env,ssh_mesh"}

    def logs_in(user, *words):
        return first.run("ssh", "-oBatchMode=yes", *words, "gpu02", "true", user=user, check=False).returncode == 0

    lab.play("site.yml", settings=wanted).succeeded()
    key = first.read("/opt/gpufabric/mesh/keys/user.pub")
    assert (logs_in("ops"), logs_in("alice")) == (True, False)
    assert lab.play("site.yml", settings={**wanted, "ssh_mesh_users": "alice"}).report["counts"] == {"ready": 2}
    assert (logs_in("ops"), logs_in("alice"), first.read("/opt/gpufabric/mesh/keys/user.pub")) == (True, True, key)
    hers = ("-F/dev/null", "-p22345", "-oStrictHostKeyChecking=no", "-oUserKnownHostsFile=/dev/null")
    hers += ("-i/opt/gpufabric/mesh/keys/of-alice.key",)
    assert (logs_in("alice", *hers), logs_in("alice", *hers, "-lops")) == (True, False)

    unit = ("systemd-run", "--pipe", "--quiet", "--uid=alice")
    for launcher in (["--property=EnvironmentFile=/opt/gpufabric/job.env"], ["/opt/gpufabric/bin/gpufabric-run"]):
        assert first.run(*unit, *launcher, "printenv", "NCCL_IB_HCA").stdout == "=mlx5_0:1,mlx5_1:1\n"

    second.stop()
    lab.play("verify.yml")  # with no settings
    assert first.read("/opt/gpufabric/mesh/hostfile.healthy") == "gpu01 slots=2\n"
    second.start()
    assert lab.play("site.yml", settings=wanted).report["counts"] == {"ready": 2}
    assert {node.read("/opt/gpufabric/mesh/hostfile.healthy") for node in nodes} == {"gpu01 slots=2\ngpu02 slots=2\n"}
    assert (logs_in("ops"), logs_in("alice", *hers)) == (True, False)
