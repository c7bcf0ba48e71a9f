"""Faults in an upgrade of a working node, which each test leaves converged for the next. See docs/contributing.md."""

import pytest
from support.lab.faults import PAYLOAD, PREFIX, Victim, dice

thorough = pytest.mark.thorough
COMPONENTS = ("nvshmem", "job_env", "ssh_mesh")
CHANGING_TASKS = ("Stage, prove and switch", "Write the job environment", "Write the mesh's files")
IMPATIENT = {"ANSIBLE_SSH_ARGS": "-oControlMaster=auto -oControlPersist=60s -oServerAliveInterval=2"}


@pytest.fixture(scope="module")
def victim(module_lab):
    installed = Victim(module_lab, ",".join(COMPONENTS))
    installed.assert_recovers()
    return installed


@pytest.fixture
def chance(request):
    return dice(request.node.name)


def test_faults_controller_killed_after_one_task_of_an_upgrade(victim, chance):
    victim.upgrade()
    play = victim.start(hold_after=chance.choice(CHANGING_TASKS))
    assert victim.held_task(play)
    play.kill()
    assert victim.generation in victim.in_use()
    victim.assert_recovers()


def test_faults_disk_full(victim, chance):
    victim.upgrade()
    # The archive and its content need twice the payload, so this strikes the download or the unpacking.
    with victim.full_disk(PREFIX, free=chance.randrange(2 * PAYLOAD)):
        assert "disk_full" in victim.start().wait().findings(victim.node)
        victim.assert_unharmed()
    victim.assert_recovers()


def test_faults_receipts_and_a_download_truncated(victim, chance):
    for name in COMPONENTS:
        receipt = f"{PREFIX}/receipts/{name}.json"
        victim.node.run("truncate", "--size", chance.randrange(len(victim.node.read(receipt)) - 1), receipt)
    assert victim.assert_recovers().states(victim.node) == dict.fromkeys(COMPONENTS, "applied")

    victim.upgrade()
    whole = victim.archive.read_bytes()
    victim.archive.write_bytes(whole[: chance.randrange(len(whole))])
    assert "checksum_mismatch" in victim.start().wait().findings(victim.node)
    victim.archive.write_bytes(whole)
    victim.assert_recovers()


@thorough
def test_faults_artifact_truncated_just_before_its_use(victim, chance):
    victim.upgrade(through_controller=True)
    play = victim.start(hold_after="Get the inputs of nvshmem")
    assert victim.held_task(play)
    victim.node.run("sh", "-c", f"truncate --no-create --size {chance.randrange(PAYLOAD)} {PREFIX}/artifacts/*.tar")
    victim.release_controller()
    assert "artifact_damaged" in play.wait().findings(victim.node)
    victim.assert_recovers()


@thorough
def test_faults_disk_without_a_free_byte(victim):
    victim.upgrade()
    with victim.full_disk(PREFIX, free=0):
        run = victim.start().wait()
        assert "disk_full" in run.findings(victim.node)
        assert victim.in_use() == {victim.converged}
    victim.assert_recovers()


@thorough
@pytest.mark.parametrize("switch_off", ["kill", "stop"])
def test_faults_node_restarted_before_the_switch(victim, switch_off):
    victim.upgrade()
    play = victim.start_until_held("nvshmem")
    getattr(victim.node, switch_off)()
    victim.node.start()
    assert play.wait().report["ok"] is False
    assert victim.node.exists(f"{PREFIX}/nvshmem/.stage") or switch_off == "stop"
    victim.assert_recovers()


@thorough
def test_faults_link_cut_before_the_switch(victim):
    victim.upgrade()
    play = victim.start_until_held("nvshmem", env=IMPATIENT)
    victim.node.set_link(up=False)
    run = play.wait()
    victim.node.set_link(up=True)
    assert (run.recap[victim.node.name]["unreachable"], run.report["ok"]) == (1, False), run.output
    victim.node.run("rm", "-f", "/run/lab-hold/held")
    victim.assert_recovers()


@thorough
def test_faults_node_reboots_between_two_tasks_and_the_run_goes_on(victim, chance):
    victim.upgrade()
    play = victim.start(hold_after=chance.choice(CHANGING_TASKS))
    assert victim.held_task(play)
    victim.node.stop()
    victim.node.start()
    victim.assert_unharmed()
    victim.release_controller()
    victim.assert_converged(play.wait())


@thorough
def test_faults_run_with_other_settings_between_a_switch_and_its_receipt(victim):
    victim.upgrade()
    first = victim.start(hold_after="Stage, prove and switch")
    assert victim.held_task(first)
    victim.upgrade()
    victim.start().wait().succeeded()
    victim.release_controller()
    assert "does not point at" in first.wait().finding(victim.node, "not_converged")
    victim.assert_recovers()


@thorough
def test_faults_mesh_killed_before_its_reload_and_while_it_tidies_up(victim):
    """No hook reaches these two points, so the files are put as a kill there leaves them."""
    victim.upgrade()
    port = f"s/^Port .*/Port {victim.settings['ssh_mesh_port']}/"
    victim.node.run("sed", "-i", port, f"{PREFIX}/mesh/sshd_config")
    victim.node.write("/run/gpufabric-mesh.reload", "")
    victim.node.write(f"{PREFIX}/mesh/keys.next/user.pub", victim.node.read(f"{PREFIX}/mesh/keys/user.pub"))
    victim.assert_recovers()


@thorough
def test_faults_controller_killed_after_each_task_of_an_upgrade(victim):
    victim.upgrade(through_controller=True)
    struck = victim.kill_controller_after_each_task()
    assert {"Observe", *(f"Write the receipt of {name}" for name in COMPONENTS), "Report"} <= set(struck)
