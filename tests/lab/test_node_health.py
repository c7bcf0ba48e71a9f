"""gpufabric-health on simulated machines. Their kernel log is a file in the form of /dev/kmsg; Slurm is real."""

import json
import time
from dataclasses import replace

import pytest
from support.gpu_diagnosis import with_gpu
from support.lab.machines import BUSY_PAIR, H100_PAIR
from support.lab.sim.clocks import LOG, setter_calls
from support.lab.slurm import start_slurm
from support.logbook import with_port, xid

HEALTH = "/opt/gpufabric/bin/gpufabric-health"
TEXTFILE = "/var/lib/prometheus/node-exporter/gpufabric.prom"
WANTED = {"gpufabric_components": "node_health"}
RAIL_DOWN = with_port(H100_PAIR, 1, active=False)
HUNG = replace(H100_PAIR, hang_in="nvmlInit_v2")


def check(node, *arguments, user="root"):
    done = node.run(HEALTH, *arguments, check=False, user=user)
    assert (done.stdout.count("\n"), done.stderr) == (1, ""), done
    return done.returncode, done.stdout


def log(node, *messages):
    stamp = int(time.monotonic() * 1e6)
    node.write("/dev/kmsg", "".join(f"4,{number},{stamp},-;{text}\n" for number, text in enumerate(messages)))


def eventually(look, seconds=90):
    deadline = time.monotonic() + seconds
    while not (found := look()):
        assert time.monotonic() < deadline
        time.sleep(0.5)
    return found


def test_check_apply_again_break_repair_and_uninstall_with_the_timer(lab):
    node = lab.add("gpu01", BUSY_PAIR, toolkit=False)
    settings = {**WANTED, "node_health_textfile": TEXTFILE}

    def state(*arguments):
        return lab.play("site.yml", *arguments, settings=settings).succeeded().states(node)["node_health"]

    assert (state("--check"), node.exists("/opt/gpufabric")) == ("pending", False)
    assert state() == "applied"
    eventually(lambda: node.exists(TEXTFILE))
    assert "\ngpufabric_health_status 0\n" in node.read(TEXTFILE)
    assert "Reloading" not in node.run("journalctl", "_PID=1").stdout
    again = lab.play("site.yml", settings=settings)
    assert (again.status(node), again.modules["gpu01"]) == ("ready", ["observe", "verify"])

    node.run("truncate", "--size=5000", HEALTH)
    node.run("systemctl", "stop", "gpufabric-health.timer")
    assert state() == "applied"
    assert (check(node)[0], node.run("systemctl", "is-active", "gpufabric-health.timer").stdout) == (0, "active\n")

    node.set_machine(H100_PAIR)
    lab.play("uninstall.yml").succeeded()
    assert (node.exists("/opt/gpufabric"), node.exists(TEXTFILE)) == (False, False)
    assert node.run("find", "/etc/systemd", "-name", "gpufabric*").stdout == ""
    assert node.run("systemctl", "is-active", "gpufabric-health.timer", check=False).stdout != "active\n"


def test_beside_a_job_it_finds_what_verify_finds_and_never_hangs(lab):
    node = lab.add("gpu01", BUSY_PAIR, toolkit=False)
    lab.play("site.yml", settings=WANTED).succeeded()
    node.write(LOG, "", mode=0o666)
    log(node, xid(13), xid(43))
    assert check(node) == check(node, user="alice") == (0, "OK: GPUs: 2, rails: 2\n")
    calls = node.read(LOG)
    assert ("nvmlInit_v2" in calls, "cuInit" in calls, setter_calls(calls)) == (True, False, [])

    node.set_machine(with_gpu(with_port(BUSY_PAIR, 1, link_downed=1), 0, remap_pending=True))
    log(node, xid(13), xid(43), xid(119, "Timeout"))
    code, line = check(node)
    assert (code, "Xid 119" in line, "reset the GPU; serial number 1650000000001" in line) == (1, True, True), line
    found = json.loads(node.run(HEALTH, "--json", check=False).stdout)["findings"]
    assert [finding["id"] for finding in found] == ["gpu_xid", "link_flapped", "gpu_row_remap_pending"]
    reported = lab.play("verify.yml", settings=WANTED).report["hosts"]["gpu01"]["findings"]
    assert [finding for finding in reported if finding["severity"] != "info"] == found

    node.set_machine(HUNG)
    assert check(node, "--timeout=4")[0] == 1  # the logbook needs no driver
    node.set_machine(H100_PAIR)
    lab.play("verify.yml", settings={**WANTED, "gpufabric_accept_hardware": True}).succeeded()
    assert check(node)[0] == 0
    node.set_machine(HUNG)
    code, line = check(node, "--timeout=4")
    assert (code, line.startswith("UNKNOWN: the GPU driver does not answer")) == (2, True), line
    assert check(node, "--timeout=0.5") == (2, "UNKNOWN: the check did not finish: no answer in 0.5 s\n")
    assert check(node, "--timeout=0.5", "--prolog")[0] == 0
    eventually(lambda: node.run("pgrep", "gpufabric-healt", check=False).returncode == 1, seconds=10)


@pytest.mark.thorough
def test_real_slurm_drains_the_node_that_lost_a_rail_and_no_other(lab):
    nodes = first, second, third = [lab.add(f"gpu0{number}", toolkit=False) for number in (1, 2, 3)]
    settings = {"gpufabric_components": "job_env,node_health", "node_health_drain": True, "node_health_timeout": 20}
    lab.play("site.yml", settings=settings).succeeded()
    start_slurm(nodes, f"HealthCheckProgram={HEALTH}\nHealthCheckInterval=8\nProlog={HEALTH}\n")

    def drained():
        rows = first.run("sinfo", "--list-reasons", "--Node", "--noheader", "--format=%N|%E").stdout.splitlines()
        return dict(row.split("|") for row in rows)

    job = ("srun", "--nodes=3", "/opt/gpufabric/bin/gpufabric-run", "printenv", "NCCL_IB_HCA")
    assert first.run(*job, user="ops").stdout == "=mlx5_0:1,mlx5_1:1\n" * 3
    first.run("scontrol", "update", "NodeName=gpu03", "State=DRAIN", "Reason=new cables")
    for node in (second, third):
        node.set_machine(RAIL_DOWN)
    first.set_machine(HUNG)
    reason = eventually(lambda: drained().get("gpu02"))
    print(reason)
    assert reason.startswith("gpufabric-health: a rail that the node had is gone, down or slower: mlx5_1:1 at ")
    assert first.run("srun", "--nodelist=gpu01", "hostname", user="ops").stdout == "gpu01\n"
    for node, words in ((first, "UNKNOWN"), (third, "someone else's")):
        eventually(lambda: words in node.run("journalctl", "--identifier=gpufabric-health").stdout)  # noqa: B023
    assert drained() == {"gpu02": reason, "gpu03": "new cables"}

    for node in (first, third, second):
        node.set_machine(H100_PAIR)
    eventually(lambda: "gpu02" not in drained())
    assert third.run("env", "SLURMD_NODENAME=gpu03", HEALTH).stdout.startswith("OK")
    assert drained() == {"gpu03": "new cables"}
    assert "Prolog" in lab.play("uninstall.yml", nodes=[second]).finding(second, "health_check_in_use")

    # As a Prolog alone, it keeps a job from starting on a bad node.
    for node in nodes:
        node.run("sed", "--in-place", "/^HealthCheck/d", "/etc/slurm/slurm.conf")
    first.run("scontrol", "reconfigure")
    second.set_machine(RAIL_DOWN)
    for name in ("gpu02", "gpu01"):  # Slurm makes the output file even for a job that it does not start
        first.run("sbatch", f"--nodelist={name}", "--output=/dev/null", "--wrap=touch /tmp/ran", user="ops")
    eventually(lambda: first.exists("/tmp/ran"))
    assert (eventually(lambda: drained().get("gpu02")), second.exists("/tmp/ran")) == ("Prolog error", False)
