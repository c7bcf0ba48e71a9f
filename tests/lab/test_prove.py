"""prove.yml with real Gloo ranks on five nodes that gpufabric did not install."""

import time
from contextlib import contextmanager

import pytest
from support.lab.building import PYTHON, SITE
from support.lab.machines import BUSY_PAIR, H100_PAIR
from support.lab.slurm import start_slurm

SETTINGS = {
    "gpufabric_python": PYTHON,
    "gpufabric_prove_tests": "gloo",
    "gpufabric_prove_ranks_per_node": 1,
    "gpufabric_prove_timeout": 60,
    # The nodes share two cores, so like pairs differ by far more here than real ones do.
    "gpufabric_prove_like_fraction": 0.05,
}


@pytest.fixture(scope="module")
def _fleet(module_lab):
    return [module_lab.add(f"gpu0{number}", toolkit=False, torch=True) for number in range(1, 6)]


@pytest.fixture
def nodes(_fleet):
    for node in _fleet:
        node.run("rm", "-f", "/opt/gpufabric/proofs.json")
    return _fleet


def start(lab, *arguments, nodes=None, user="ops", **settings):
    nodes = nodes or [name for name in lab.nodes if name.startswith("gpu")]
    return lab.start_play("playbooks/prove.yml", *arguments, nodes=nodes, user=user, settings={**SETTINGS, **settings})


def named(run):
    """The nodes that are not ready."""
    hosts = run.report["hosts"]
    return {
        name: (host["status"], *sorted(run.findings(name))) for name, host in hosts.items() if host["status"] != "ready"
    }


def across(run):
    hosts = run.report["hosts"].items()
    return [name for name, host in hosts if any(one["ok"] and one["across_nodes"] for one in host.get("proven", ()))]


def leftovers(node):
    slurm = "sport != 6817 and sport != 6818"
    script = f"pgrep -a 'python|timeout|runuser|srun'; ls /run /tmp | grep gpufabric; ss -Hltn sport != 22 and {slurm}"
    return node.run("sh", "-c", script, check=False).stdout


@contextmanager
def without_torch(node):
    node.run("mv", f"{SITE}/torch/lib/libc10.so", f"{SITE}/libc10.aside", user="alice")
    yield
    node.run("mv", f"{SITE}/libc10.aside", f"{SITE}/torch/lib/libc10.so", user="alice")


@contextmanager
def throttled(node):
    node.throttle("20mbit")
    yield
    node.throttle(None)


@contextmanager
def blocked(node):
    node.block_tcp()
    yield
    node.block_tcp(False)


def test_two_faults_at_once_are_named_and_kept_and_no_partner_is(module_lab, nodes):
    with without_torch(nodes[0]), throttled(nodes[3]):
        run = start(module_lab).wait()
    assert named(run) == {"gpu01": ("failed", "proof_failed"), "gpu04": ("failed", "proof_slow")}, run.output
    assert (run.rc, run.report["mode"], across(run)) == (2, "prove", ["gpu02", "gpu03", "gpu05"])
    assert "libc10.so" in run.finding("gpu01", "proof_failed")
    [whole] = [proof for proof in run.report["proofs"] if proof["stage"] == "whole"]
    assert (whole["hosts"], whole["ok"], whole["transport"]) == (["gpu02", "gpu03", "gpu05"], True, "TCP")
    assert whole["metrics"]["all_reduce_busbw_gb_per_s"] > 0
    assert [leftovers(node) for node in nodes] == [""] * 5

    later = module_lab.play("playbooks/verify.yml", nodes=nodes, settings={"gpufabric_python": PYTHON})
    assert ({name: later.status(name) for name in named(run)}, across(later)) == (
        dict.fromkeys(named(run), "failed"),
        across(run),
    )
    assert "proven      gpu[02-03,05]  gloo across nodes over TCP: all reduce" in later.output


@pytest.mark.thorough
def test_a_healthy_fleet_is_proven_and_a_busy_node_left_out(module_lab, nodes):
    nodes[4].set_machine(BUSY_PAIR)
    run = start(module_lab, "--forks=2", gpufabric_prove_ranks_per_node="").wait()
    nodes[4].set_machine(H100_PAIR)  # first, since the other tests share the nodes
    run.succeeded()
    assert (named(run), across(run)) == ({"gpu05": ("deferred", "deferred")}, ["gpu01", "gpu02", "gpu03", "gpu04"])
    assert [proof["stage"] for proof in run.report["proofs"]] == ["alone"] * 4 + ["pair"] * 2 + ["whole"]
    assert (run.changed, run.modules["gpu05"]) == (0, ["observe", "verify"])


@pytest.mark.thorough
def test_a_blocked_port_is_named(module_lab, nodes):
    with blocked(nodes[1]):
        run = start(module_lab, gpufabric_prove_timeout=30).wait()
    assert named(run) == {"gpu02": ("failed", "proof_failed")}, run.output
    assert across(run) == ["gpu01", "gpu03", "gpu04", "gpu05"]
    assert [leftovers(node) for node in nodes] == [""] * 5


@pytest.mark.thorough
def test_a_throttled_link_only_warns_by_the_default_floor(module_lab, nodes):
    with throttled(nodes[0]):
        run = start(module_lab, nodes=nodes[:3], gpufabric_prove_like_fraction="").wait().succeeded()
    assert named(run) == {"gpu01": ("degraded", "proof_slow")}, run.output


@pytest.mark.thorough
def test_of_two_nodes_neither_is_failed_and_the_run_is_not_ok(module_lab, nodes):
    with blocked(nodes[1]):
        run = start(module_lab, nodes=nodes[:2], gpufabric_prove_timeout=20).wait()
    assert named(run) == dict.fromkeys(("gpu01", "gpu02"), ("degraded", "proof_undecided")), run.output
    assert (run.rc, run.report["ok"]) == (2, False)


@pytest.mark.thorough
def test_a_node_that_is_lost_in_mid_test_is_named(module_lab, nodes):
    running = start(module_lab, gpufabric_prove_timeout=40)
    running.until(lambda: running.output.count("Wait for the results") == 1)
    running.until(lambda: running.output.count("Start the test gloo") == 2)
    running.until(lambda: "prove_rank" in leftovers(nodes[2]))
    nodes[2].kill()
    run = running.wait()
    nodes[2].start()
    assert named(run) == {"gpu03": ("unreachable", "unreachable")}, run.output
    assert across(run) == ["gpu01", "gpu02", "gpu04", "gpu05"]


@pytest.mark.thorough
def test_a_killed_controller_leaves_nothing_behind(module_lab, nodes):
    with blocked(nodes[1]):
        running = start(module_lab, nodes=nodes[:2], gpufabric_prove_timeout=20)
        running.until(lambda: ":29517" in leftovers(nodes[0]))
        running.kill()
    assert nodes[0].run("pgrep", "--uid=alice", "--full", "prove_rank").stdout
    time.sleep(20 + 5)
    assert [leftovers(node).count("python -") + leftovers(node).count(":29517") for node in nodes[:2]] == [0, 0]
    time.sleep(30 + 30)  # the supervisor keeps the output for that long
    assert [leftovers(node) for node in nodes[:2]] == ["", ""]


@pytest.mark.parametrize(
    ("setting", "value", "words"),
    [("tests", "gloo,ncl", "did you mean nccl"), ("user", "bob", "no user bob"), ("ranks_per_node", 0, "from 1 to 64")],
)
def test_an_unknown_test_user_or_count_is_refused_before_anything_starts(module_lab, nodes, setting, value, words):
    run = start(module_lab, nodes=nodes[:1], **{f"gpufabric_prove_{setting}": value}).wait()
    assert (run.rc, run.report["proofs"]) == (2, [])
    assert words in run.finding("gpu01", "bad_setting")


def test_site_proves_a_node_that_it_has_changed_and_the_node_keeps_that(module_lab):
    node = module_lab.add("fresh", toolkit=False, torch=True)
    # The ranks must get the job's settings, as the environment's owner.
    wrong = "(os.getuid(), os.environ.get('COLOUR')) != (1001, 'red')"
    guard = f"import os, sys; 'prove_rank' in str(sys.orig_argv) and {wrong} and os._exit(7)"
    node.write(f"{SITE}/guard.pth", f"{guard}\n", user="alice")

    def site(colour):
        settings = {**SETTINGS, "gpufabric_components": "job_env", "job_env_variables": {"COLOUR": colour}}
        return module_lab.play("site.yml", nodes=[node], settings=settings)

    for _again in range(2):
        assert "exited with status 7" in site("blue").finding("fresh", "proof_failed")
    first, second = site("red").succeeded(), site("red").succeeded()
    assert [(proof["stage"], proof["ok"]) for proof in first.report["proofs"]] == [("alone", True)]
    assert [(proof["stage"], proof["ok"]) for proof in second.report["proofs"]] == [("kept", True)]
    assert second.report["hosts"]["fresh"]["proven"] == first.report["hosts"]["fresh"]["proven"]
    assert (second.changed, second.modules["fresh"]) == (0, ["observe", "verify"])
    module_lab.play("uninstall.yml", nodes=[node], settings={"gpufabric_python": PYTHON}).succeeded()
    assert not node.exists("/opt/gpufabric")
    node.stop()


@pytest.mark.thorough
def test_a_canary_that_fails_its_proof_stops_the_rollout(module_lab, nodes):
    settings = {**SETTINGS, "gpufabric_components": "job_env", "gpufabric_rollout": "1"}
    with without_torch(nodes[3]):
        run = module_lab.play("site.yml", nodes=nodes[3:], settings=settings)
    assert ("libc10.so" in run.finding("gpu04", "proof_failed"), len(run.report["proofs"])) == (True, 1)
    assert [node.exists("/opt/gpufabric/env.sh") for node in nodes[3:]] == [True, False]


@pytest.mark.thorough
def test_a_user_without_sudo_proves_nodes_through_real_slurm(module_lab, nodes):
    start_slurm(nodes[:3])
    nodes[0].run("sbatch", "--nodelist=gpu03", "--exclusive", "--output=/dev/null", "--wrap=sleep 600", user="ops")
    slurm = {"gpufabric_prove_launcher": "slurm", "gpufabric_prove_slurm_wait": 10, "gpufabric_prove_ranks_per_node": 2}
    run = start(module_lab, nodes=nodes[:3], user="alice", **slurm).wait().succeeded()
    assert (named(run), across(run)) == ({"gpu03": ("deferred", "deferred")}, ["gpu01", "gpu02"]), run.output
    jobs = nodes[0].run("squeue", "--noheader", "--states=all", "--user=alice", "--format=%j %T %N").stdout
    assert "gpufabric-prove COMPLETED gpu[01-02]" in jobs
    assert nodes[0].run("squeue", "--noheader", "--format=%u %T").stdout == "ops RUNNING\n"
