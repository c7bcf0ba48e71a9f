"""What breaks after the install is named, on a node that is checked alone. GPUFABRIC_FAULT_SEED chooses the parts."""

import os
import random
from dataclasses import replace

import pytest
from support.lab.building import SITE, builds, settings
from support.lab.harms import harms
from support.lab.machines import BUSY_PAIR, H100_PAIR

CHANCE = random.Random(os.environ.get("GPUFABRIC_FAULT_SEED", "1"))
HARMS = harms(CHANCE)
IN_CI = ("a profile preloads an old NCCL", "an egg comes first")
ORDER = [
    name if name in IN_CI else pytest.param(name, marks=pytest.mark.thorough)
    for name in CHANCE.sample(list(HARMS), len(HARMS))
]


@pytest.fixture(scope="module")
def converged(module_lab):
    node = module_lab.add("gpu01", torch=True)
    wanted = settings(module_lab, project=module_lab.project("deepep"), gpufabric_components="deepep,job_env")

    def play(playbook, *flags, **more):
        return module_lab.play(playbook, *flags, settings={**wanted, **more})

    assert play("site.yml").report["counts"] == {"ready": 1}
    return node, play


def assert_clean(run):
    assert (run.status("gpu01"), run.report["hosts"]["gpu01"]["loaded"]["ok"]) == ("ready", True), run.output


@pytest.mark.parametrize("name", ORDER)
def test_verify_names_the_harm_and_is_clean_after_the_repair(converged, name):
    (node, play), harm = converged, HARMS[name]
    harm.do(node)
    harmed = play("verify.yml")
    harm.undo(node)
    if harm.finding:
        assert harm.words in harmed.finding("gpu01", harm.finding)
        assert harmed.status("gpu01") != "ready"
    else:
        assert_clean(harmed)
    assert_clean(play("verify.yml"))


def test_an_unchanged_node_costs_two_modules_and_no_import(converged):
    node, play = converged
    count = "what[:1] == ('torch._C',) and open('/tmp/imports', 'a').write('x')"
    note = f"import sys; sys.addaudithook(lambda event, what: event == 'import' and {count})"
    node.write(f"{SITE}/count.pth", f"{note}\n", user="alice")
    first = play("verify.yml")
    imports = node.read("/tmp/imports")
    second = play("site.yml", "-vvv")
    assert second.output.count("SSH: EXEC") == 3  # one finds the node's Python
    assert (node.read("/tmp/imports"), second.modules["gpu01"]) == (imports, ["observe", "verify"])
    loaded = second.report["hosts"]["gpu01"]["loaded"]
    assert (loaded, loaded["user"]) == (first.report["hosts"]["gpu01"]["loaded"], "alice")
    assert loaded["modules"]["deep_ep"].startswith(f"{SITE}/_gpufabric/deepep/")
    assert f"{SITE}/nvidia/nccl/lib/libnccl.so.2" in loaded["libraries"]


def test_a_lost_rail_stays_a_finding_and_in_the_job_settings_until_it_is_accepted(module_lab, converged):
    node, play = converged
    before = node.read("/opt/gpufabric/env.sh")
    node.set_machine(replace(H100_PAIR, ports=H100_PAIR.ports[:1]))
    for _again in range(2):
        run = play("site.yml")
        assert ("mlx5_1:1" in run.finding(node, "rail_lost"), run.changed) == (True, 0)
    assert node.read("/opt/gpufabric/env.sh") == before

    inventory = module_lab.folder / "accepting.ini"
    inventory.write_text("[gpu_nodes]\ngpu01 gpufabric_accept_hardware=true\n")
    assert "give it with -e" in module_lab.play("verify.yml", inventory=inventory).finding(node, "bad_setting")
    assert "rail_lost" not in play("verify.yml", gpufabric_accept_hardware=True).findings(node)
    assert play("site.yml").status(node) == "ready"
    assert "mlx5_1" not in node.read("/opt/gpufabric/env.sh")
    node.set_machine(H100_PAIR)
    assert (play("site.yml").status(node), node.read("/opt/gpufabric/env.sh")) == ("ready", before)


@pytest.mark.thorough
@pytest.mark.parametrize(
    ("name", "machine"), [("the NVSHMEM wheel is removed", H100_PAIR), ("pip installs another NVSHMEM", BUSY_PAIR)]
)
def test_site_does_not_follow_pip_against_torchs_pin(module_lab, converged, name, machine):
    (node, play), harm = converged, HARMS[name]
    node.set_machine(machine)
    harm.do(node)
    run = play("site.yml")
    harm.undo(node)
    node.set_machine(H100_PAIR)
    assert harm.words in run.finding(node, harm.finding)
    assert (run.status(node), run.changed, builds(module_lab)) == ("failed", 0, {"gpu01": ["deepep"]})
