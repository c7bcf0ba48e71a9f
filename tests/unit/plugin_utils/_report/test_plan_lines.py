import json
from dataclasses import replace

import pytest
from ansible_collections.gpufabric.stack.plugins.module_utils._base.finding import Finding
from ansible_collections.gpufabric.stack.plugins.module_utils._base.sysroot import Sysroot
from ansible_collections.gpufabric.stack.plugins.module_utils._components.job_env.observe import observe_job_env
from ansible_collections.gpufabric.stack.plugins.module_utils._components.job_env.scripts import environment_text
from ansible_collections.gpufabric.stack.plugins.plugin_utils._planning.changed_inputs import described_inputs
from ansible_collections.gpufabric.stack.plugins.plugin_utils._planning.instructions import instructions_for
from ansible_collections.gpufabric.stack.plugins.plugin_utils._planning.planner import plan_fleet
from ansible_collections.gpufabric.stack.plugins.plugin_utils._report.build import build_report
from ansible_collections.gpufabric.stack.plugins.plugin_utils._report.forecast import forecast_fleet
from ansible_collections.gpufabric.stack.plugins.plugin_utils._report.outputs.registry import RENDERERS
from ansible_collections.gpufabric.stack.plugins.plugin_utils._report.stored import checked
from ansible_collections.gpufabric.stack.plugins.plugin_utils._report.summary import summarize
from ansible_collections.gpufabric.stack.plugins.plugin_utils._store.resolver import Resolver
from support.fleet import observation, plan, probed, receipts
from support.made_up_reports import node, rails
from support.reports import LOST_GPU, TIME

BUSY = {"busy": {"state": True, "reasons": ["a job"]}}
NO_IBGDA = {**rails(0), "driver.ibgda_options": False, "driver.params": {}}


def bare(question):
    return {"packages": list(question["packages"]), "absent": question["paths"], "in_place": []}


def dry_run(fleet, answer=bare, staged=False, mode="check", failures=()):
    plans, histories = plan_fleet(fleet), {}
    forecasts = forecast_fleet(plans, staged)
    for name, forecast in forecasts.items():
        history = replace(probed(), instructions=instructions_for(plans[name], Resolver()), forecast=forecast)
        history.probes["outlooks"] = {key: answer(asked) for key, asked in forecast["questions"].items()}
        histories[name] = replace(history, failures=dict(failures))
    return checked(json.loads(json.dumps(build_report(plan_fleet(fleet, applying=False), histories, mode, TIME))))


def told(fleet, **options):
    return "\n".join(summarize(dry_run(fleet, **options)))


def test_a_plan_names_what_is_missing_with_the_services_and_ports():
    def answer(question):
        return {**bare(question), "packages": ["perftest", "never-asked-for"]}

    text = told({"a": node(gpufabric_components="rdma,python_env,ssh_mesh")}, answer=answer)
    assert "Would change:\n  a: rdma distro (not installed)\n    would install perftest\n" in text
    assert "  a: python_env torch 2.14.1 (uses your torch 2.14.1, unchanged)\n" in text
    assert "/opt/gpufabric/mesh/{" in text
    assert ".service\n    would listen on port 22345\n" in text
    assert "needs to be set up" not in text


def test_a_build_is_told_once_with_the_old_and_the_new_value():
    before = plan(gpufabric_components="deepep")
    held = receipts(before)
    held["deepep"]["inputs"] = described_inputs(before.decisions["deepep"].step)
    upgraded = observation({"toolkit.version": "13.1"}, {"receipts": held}, gpufabric_components="deepep")
    builds = told(dict.fromkeys("ab", upgraded)).partition("Would build:\n")[2].partition("\n\n")[0].splitlines()
    assert builds[0].startswith("  a: deepep ")
    assert "13.0 to " in builds[0]
    assert "13.1" in builds[0]
    assert builds[1].startswith("    would install build-essential")
    assert not any(line.startswith("  b") for line in builds)


@pytest.mark.parametrize(
    ("facts", "settings", "heading"),
    [
        (None, {}, "Would disturb a job, and so would wait if one started"),
        (BUSY, {}, "Would wait for jobs to end"),
        (BUSY, {"gpufabric_allow_busy": True}, "Would disturb the jobs that run now"),
        (BUSY, {"gpufabric_drain_command": "drain"}, "Would drain the node first"),
    ],
)
def test_a_plan_says_what_becomes_of_jobs(facts, settings, heading):
    fleet = {"a": node(facts, gpufabric_components="rdma,job_env", **settings)}
    assert f"\n{heading}:\n  a: rdma\n" in told(fleet, staged=True)


def test_the_plan_warns_of_the_ibgda_options_before_deepep_is_there():
    afterwards = told({"a": observation(NO_IBGDA)}).partition("Would also report afterwards:")[2]
    assert "[ibgda_options_missing]" in afterwards
    assert "Set gpudirect_ibgda=true, and reboot." in afterwards
    assert "ibgda" not in told({"a": observation(NO_IBGDA, gpufabric_waive={"ibgda_options_missing": "one node"})})


@pytest.mark.parametrize(("allowed", "heading"), [(False, "Would need a reboot"), (True, "Would reboot")])
def test_setting_the_options_is_told_with_its_reboot(allowed, heading):
    settings = {"gpufabric_components": "gpudirect,deepep", "gpudirect_ibgda": True, "gpufabric_allow_reboot": allowed}
    text = told({"a": observation(NO_IBGDA, **settings)})
    assert "    would rebuild the initramfs\n" in text
    assert f"\n{heading}: a\n" in text
    assert "Would clear:\n  a: ibgda_options_missing\n" in text
    assert ("[reboot_required]" in text, "Set gpudirect_ibgda" in text) == (not allowed, False)


def test_refused_nodes_are_not_called_converged():
    refused = dict.fromkeys("abc", node(LOST_GPU, gpufabric_components="rdma"))
    assert "\nCannot apply: 3 nodes were refused.\n" in told(refused)
    assert "Nothing would" not in told(refused)
    assert "Nothing would be built or changed.\n\nWould leave unchanged:\n  a,b,c: refused" in told(
        {**refused, "d": node()}
    )


def test_a_role_that_fails_in_the_dry_run_is_named():
    failure = Finding("packages_missing", "error", "OS packages are missing").record()
    text = told({"a": node(gpufabric_components="rdma")}, failures={"rdma": failure})
    assert "Would fail, for the error above:\n  a: rdma\n" in text


def test_forced_work_is_not_called_applied():
    held = {"receipts": receipts(plan(gpufabric_components="rdma"))}
    report = dry_run({"a": node(None, held, gpufabric_components="rdma", gpufabric_force=True)})
    for text in ("\n".join(summarize(report)), RENDERERS["html"](report)):
        assert ("rdma distro (forced)" in text, "(applied)" in text) == (True, False)


def test_a_port_that_would_leave_the_list_is_named(tmp_path):
    (tmp_path / "p").mkdir()
    (tmp_path / "p/env.sh").write_text(environment_text({"NCCL_IB_HCA": "=mlx5_0:1,mlx5_5:1"}, {}))
    ports = rails(0, 5)
    ports["rdma.ports"][1]["active"] = False
    fleet = {
        "a": node(ports, {"job_env": observe_job_env(Sysroot(str(tmp_path)), "/p")}, gpufabric_components="job_env")
    }
    caution = "mlx5_5:1 is down. Applying now would drop it from NCCL_IB_HCA"
    assert f"  a: job_env ({caution})" in told(fleet)
    assert f"WARNING a: {caution} [component_pending]" in told(fleet, mode="verify")
    assert "plan" not in dry_run(fleet, mode="verify")["hosts"]["a"]


def test_the_plan_does_not_grow_with_the_fleet():
    def shared(count):
        facts = ({"os.hostname": f"gpu{n:02}", "python.shared": "nfs:/env"} for n in range(count))
        return {one["os.hostname"]: node(one, gpufabric_components="rdma,deepep,job_env") for one in facts}

    assert "/NODE" in told(shared(2))
    assert told(shared(6)).count("\n") == told(shared(30)).count("\n") < 60
