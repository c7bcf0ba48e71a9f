"""The current code takes over what the first release left: a node, a report and a bundle."""

import json
from dataclasses import dataclass
from pathlib import Path

import pytest
from support import released_checkout
from support.lab.building import PYTHON, builds, evaluate, settings, timeout_patch
from support.lab.bundles import cut_off
from support.lab.leftovers import files, left_behind
from support.lab.node import Node
from support.lab.play import ROOT, Result
from support.lab.sim.clocks import HOPPER_AT_MAX, STATE, Clocks, parse_clocks

import gpufabric

pytestmark = pytest.mark.thorough
INSTALLED = {
    *("rdma", "gpudirect", "gdrcopy", "gpu_clocks", "python_env"),
    *("nvshmem", "deepep", "mscclpp", "job_env", "ssh_mesh"),
}
COMPILED = ["deepep", "deepep", "gdrcopy", "mscclpp"]


@dataclass(frozen=True)
class Released:
    node: Node
    files_when_bare: set[str]
    first_settings: dict
    settings: dict  # the first ones, and a patch that gives DeepEP a timeout of 7 in place of 100
    upgrade: Result
    bundle: Path


@pytest.fixture(scope="module")
def released(module_lab):
    """With the first release: install the default components, upgrade DeepEP, and make a bundle."""
    lab = module_lab
    node = lab.add("gpu01", torch=True)
    checkout = released_checkout.unpack(lab.folder / "released")
    # The first release's recipes cannot build today's stand-ins.
    deepep, gdrcopy, mscclpp, download = (
        lab.project(name, standins=checkout / released_checkout.STANDINS)
        for name in ("deepep", "gdrcopy", "mscclpp", "download")
    )
    gdrcopy.tag("v2.5.2")
    first = settings(lab, project=deepep, gpufabric_components="auto", gdrcopy_repo=gdrcopy.url)
    first.update(mscclpp_repo=mscclpp.url, mscclpp_version=mscclpp.commit)
    first["gpu_clocks_graphics"] = "1980"  # the highest. In a container, only clocks that are asked for are set.
    first["mscclpp_downloads"] = {
        name: {"repo": download.url, "version": download.commit} for name in ("json", "nanobind", "dlpack")
    }
    patch = lab.folder / "timeout.patch"
    patch.write_text(timeout_patch(7, deepep))
    patched, bundle, bare = {**first, "deepep_patches": [str(patch)]}, lab.folder / "bundle", files(node)

    def play(playbook, wanted):
        env = {"ANSIBLE_CONFIG": str(checkout / "ansible.cfg"), "ANSIBLE_VARS_PLUGINS": ""}
        return lab.play(playbook, settings=wanted, cwd=checkout, env=env).succeeded()

    first_run, upgrade = play("site.yml", first), play("site.yml", patched)
    play("playbooks/bundle.yml", {**patched, "gpufabric_bundle": bundle})
    assert in_state(first_run, node, "applied") == INSTALLED
    assert in_state(upgrade, node, "applied") == {"deepep"}
    assert sorted(node.builds()) == COMPILED
    # Only the first release lays its clock program out like this.
    assert node.exists("/opt/gpufabric/libexec/gpu_clocks/gpufabric/_clocks/apply.py")
    return Released(node, bare, first, patched, upgrade, bundle)


def in_state(run, node, state):
    return {name for name, found in run.states(node).items() if found == state}


def deepep_timeout(node):
    return int(evaluate(node, "deep_ep", "deep_ep.cpu_timeout()"))


def test_its_node_converges_without_a_build_then_verifies_rolls_back_and_uninstalls(module_lab, released):
    node = released.node

    def play(playbook, wanted, **more):
        return module_lab.play(playbook, nodes=[node], settings={**wanted, **more}).succeeded()

    old_report = released.upgrade.report_dir / "report.json"
    converged = play("site.yml", released.settings, gpufabric_compare_with=old_report)
    assert converged.status(node) == "ready", converged.output
    assert in_state(converged, node, "applied") <= {"job_env"}, converged.output
    assert in_state(converged, node, "current") >= INSTALLED - {"job_env"}
    assert converged.report["changes"]["since"] == released.upgrade.report["time"]
    # Findings come and go between releases. The status, the hardware and the components' versions are the same.
    assert [item for item in converged.report["changes"]["items"] if not item["subject"].startswith("finding ")] == []
    assert deepep_timeout(node) == 7

    verified = play("verify.yml", released.settings)
    assert (verified.status(node), verified.changed) == ("ready", 0), verified.output
    assert in_state(verified, node, "current") == INSTALLED
    node.run("rm", STATE)
    node.run("systemctl", "restart", "gpufabric-gpu-clocks.service")
    assert parse_clocks(node.read(STATE)) == [HOPPER_AT_MAX] * 2

    rolled = play("rollback.yml", {"gpufabric_python": PYTHON}, gpufabric_components="deepep")
    assert (rolled.states(node), deepep_timeout(node)) == ({"deepep": "applied"}, 100)
    again = play("site.yml", released.first_settings)
    assert (again.changed, again.modules[node.name]) == (0, ["observe", "verify"]), again.output
    assert sorted(node.builds()) == COMPILED

    removed = play("uninstall.yml", {"gpufabric_python": PYTHON})
    assert removed.status(node) == "ready", removed.output
    assert [clocks[:3] for clocks in parse_clocks(node.read(STATE))] == [Clocks()[:3]] * 2
    assert left_behind(node, released.files_when_bare) == []
    assert not node.exists("/opt/gpufabric")


@pytest.fixture
def report_with_another_driver(released, tmp_path):
    report = json.loads((released.upgrade.report_dir / "report.json").read_text())
    report["hosts"]["gpu01"]["facts"]["driver"]["version"] = "570.1"
    (tmp_path / "earlier.json").write_text(json.dumps(report))
    return tmp_path / "earlier.json"


def test_its_report_opens_from_python(released, report_with_another_driver):
    upgrade = gpufabric.Report.load(released.upgrade.report_dir)
    host = upgrade.hosts["gpu01"]
    assert (upgrade.ok, upgrade.mode, upgrade.counts, host.status) == (True, "apply", {"ready": 1}, "ready")
    assert upgrade.data == released.upgrade.report
    assert {name: component.state for name, component in host.components.items()} == released.upgrade.states("gpu01")
    assert {finding.id for finding in host.findings} == released.upgrade.findings("gpu01")
    changes = upgrade.changes_since(gpufabric.Report.load(report_with_another_driver))
    assert changes == [gpufabric.Change("driver", "570.1", host.facts["driver"]["version"], ["gpu01"])]
    for format in ("html", "prometheus", "junit"):
        assert "gpu01" in upgrade.render(format)


def test_its_report_opens_from_the_command(module_lab, released, report_with_another_driver, tmp_path):
    def report(*options):
        argv = ("python", "-m", "gpufabric", "report", released.upgrade.report_dir, *options)
        return module_lab.start(*argv, cwd=tmp_path, env={"PYTHONPATH": str(ROOT / "src")}).wait().succeeded().output

    assert "OK (apply): 1 ready" in report()
    assert json.loads(report("--query", "hosts.gpu01.components.deepep.state")) == "applied"
    assert "gpu01: driver: 570.1 -> " in report("--compare", report_with_another_driver)


def test_its_bundle_installs_a_bare_node_without_a_build(module_lab, released):
    """The last test here, because it takes away what the lab serves."""
    lab = module_lab
    bare, requests = lab.add("bare", torch=True), cut_off(lab)
    wanted = {**released.settings, "gpufabric_bundle": released.bundle}

    run = lab.play("site.yml", nodes=[bare], settings=wanted).succeeded()

    assert (run.status(bare), in_state(run, bare, "applied")) == ("ready", INSTALLED), run.output
    assert deepep_timeout(bare) == 7
    assert (list(builds(lab)), requests()) == (["gpu01"], "")
