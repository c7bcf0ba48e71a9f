"""playbooks/awx.yml against the real awx.awx, and its templates' jobs through ansible-runner's three stages."""

import ast

import pytest
import yaml
from ansible.module_utils.common.arg_spec import ArgumentSpecValidator
from ansible_collections.gpufabric.stack.plugins.plugin_utils._config.settings import (
    given_settings,
    resolve,
    specification,
)
from support.lab.awx import Job, default_answers, set_up
from support.lab.building import HOLD, builds, evaluate, settings
from support.lab.environments import AWX_COLLECTION, awx_collections, oldest_ansible
from support.lab.play import ROOT

REQUIRED = {
    "gpufabric_awx_repo": "https://example.org/gpufabric.git",
    "gpufabric_awx_credentials": ["nodes"],
    "gpufabric_awx_nodes": "3",
}
SLICED = {
    **REQUIRED,
    "gpufabric_awx_slices": "2",
    "gpufabric_awx_components": "job_env,ssh_mesh",
    "gpufabric_awx_settings": {"gpufabric_force": False},
}
MESH = "/opt/gpufabric/mesh"


@pytest.fixture(scope="module")
def made(tmp_path_factory):
    done, made = set_up(tmp_path_factory.mktemp("awx"), SLICED)
    assert done.returncode == 0, done.stdout + done.stderr
    return made


def steps(made):
    """The workflow's nodes, each with its job template."""
    nodes = made["workflow_job_template"]["gpufabric rollout"]["workflow_nodes"]
    return {
        node["identifier"]: {**node, "template": made["job_template"][node["unified_job_template"]["name"]]}
        for node in nodes
    }


def launch(lab, made, step, hosts, **variables):
    answers = default_answers(made["workflow_job_template"]["gpufabric rollout"])
    return Job(lab, steps(made)[step]["template"], hosts, {**answers, **variables})


def documented_spec(options):
    return {
        name: {
            **{key: option[key] for key in ("type", "elements", "choices") if key in option},
            **({"options": documented_spec(option["suboptions"])} if "suboptions" in option else {}),
        }
        for name, option in options.items()
    }


def test_awx_workflow_slices_only_node_work_and_hides_no_failure(made):
    # The module's own spec says only that the nodes are dictionaries; its documentation has their keys.
    source = ast.parse((awx_collections() / AWX_COLLECTION / "plugins/modules/workflow_job_template.py").read_text())
    (text,) = (node.value.value for node in source.body if ast.unparse(node).startswith("DOCUMENTATION"))
    spec = documented_spec(yaml.safe_load(text)["options"]["workflow_nodes"]["suboptions"])
    for node in made["workflow_job_template"]["gpufabric rollout"]["workflow_nodes"]:
        assert ArgumentSpecValidator(spec).validate(node).error_messages == []

    assert {name: step.get("related") for name, step in steps(made).items()} == {
        "slices": {"always_nodes": [{"identifier": "fleet"}]},
        "fleet": {"always_nodes": [{"identifier": "fabric"}], "failure_nodes": [{"identifier": "failure"}]},
        "fabric": None,
        "failure": None,
    }
    assert steps(made)["slices"]["state"] == "present"
    for template in made["job_template"].values():
        sliced = template is steps(made)["slices"]["template"]
        assert template["job_slice_count"] == (2 if sliced else 1)
        assert template["extra_vars"].get("gpufabric_sliced", False) == sliced
        assert (ROOT / template["playbook"]).is_file()
    nightly = made["job_template"][made["schedule"]["gpufabric nightly"]["unified_job_template"]]
    assert nightly["playbook"] == "verify.yml"
    source = made["inventory_source"]["gpufabric nodes"]
    assert source["inventory"] in made["inventory"]
    assert source["source_project"] in made["project"]


def assert_surveys_match_our_settings(made):
    templates = [*made["job_template"].values(), *made["workflow_job_template"].values()]
    surveyed = [template for template in templates if template["survey_enabled"]]
    assert len(surveyed) == len(templates) - 1
    for template in surveyed:
        answers = default_answers(template)
        assert not answers.keys() & (template["extra_vars"] or {}).keys()
        assert resolve(given_settings(answers, str))["gpufabric_expect_nodes"] == 3
        for question in template["survey_spec"]["spec"]:
            option, default = specification()[question["variable"]], question["default"]
            assert (type(default), type(question["question_name"]), question["required"]) == (str, str, False)
            choices = ["false", "true"] if option["type"] == "bool" else option.get("choices")
            assert (question["type"], question.get("choices")) == ("multiplechoice" if choices else "text", choices)
            if choices:
                assert default == str(option["default"]).lower()


def test_awx_surveys_match_our_settings(made):
    assert_surveys_match_our_settings(made)


@pytest.mark.thorough
def test_awx_defaults_on_the_oldest_ansible(tmp_path):
    done, made = set_up(tmp_path, REQUIRED, oldest_ansible())
    assert done.returncode == 0, done.stdout + done.stderr
    assert_surveys_match_our_settings(made)
    assert steps(made)["slices"]["state"] == "absent"
    assert "gpufabric_components" not in default_answers(made["job_template"]["gpufabric apply"])


@pytest.mark.thorough
@pytest.mark.parametrize("wrong", [{"gpufabric_awx_slice": 2}, {"gpufabric_awx_nodes": "many"}])
def test_awx_bad_settings_are_named_before_anything_is_made(tmp_path, wrong):
    done, made = set_up(tmp_path, {**REQUIRED, **wrong})
    assert (done.returncode, made) == (2, {})
    assert next(iter(wrong)) in done.stdout


def test_awx_two_slices_compile_once_and_leave_the_mesh_to_the_whole_fleet(lab, made):
    store = {"/mnt/store": lab.shared_folder("store")}
    nodes = [lab.add(f"gpu{number}", torch=True, shared=store) for number in (1, 2, 3)]
    nodes[0].run("sh", "-c", "chown ops: /mnt/store; chmod 755 /mnt/store")
    for node in nodes:
        node.write(HOLD, "")
    wanted = settings(lab, project=lab.project("deepep"), gpufabric_store="/mnt/store")
    wanted["gpufabric_components"] = "deepep,ssh_mesh"

    def one_builds_and_one_waits():
        idle = (node for node in nodes[:2] if not node.builds())
        waiting = ("sh", "-c", "grep -q 'asking the store' /opt/gpufabric/logs/deepep-*")
        return builds(lab) and any(node.run(*waiting, check=False).returncode == 0 for node in idle)

    jobs = [launch(lab, made, "slices", hosts, **wanted) for hosts in (["gpu1", "gpu3"], ["gpu2"])]
    jobs[0].play.until(lambda: len(builds(lab)) > 1 or one_builds_and_one_waits())
    for node in nodes:
        node.run("rm", HOLD)
    artifacts = {}
    for job, size in zip(jobs, (2, 1), strict=True):
        artifacts.update(job.wait().succeeded().artifacts)
        report = artifacts["gpufabric_report"]
        assert (report["counts"], report["scope"]["whole"], report["scope"]["expected"]) == ({"ready": size}, False, 3)
    assert len(artifacts) == 3
    assert list(builds(lab).values()) == [["deepep"]]
    assert [node.exists(MESH) for node in nodes] == [False] * 3
    assert evaluate(nodes[2], "deep_ep", "deep_ep.cpu_timeout()") == "100"

    fleet = launch(lab, made, "fleet", list(lab.nodes), **wanted, **artifacts).wait().succeeded()
    report = fleet.artifacts["gpufabric_report"]
    assert (report["ok"], report["hosts"], report["scope"]["whole"]) == (True, {"ready": "gpu[1-3]"}, True)
    assert nodes[1].read(f"{MESH}/hostfile").split()[::2] == list(lab.nodes)
    assert list(builds(lab).values()) == [["deepep"]]


@pytest.mark.thorough
def test_awx_part_of_the_fleet_keeps_the_mesh_and_a_dead_node_fails_the_workflow(lab, made):
    first, _second, dead = (lab.add(f"gpu{number}", toolkit=False) for number in (1, 2, 3))
    everyone = list(lab.nodes)
    Job(lab, made["job_template"]["gpufabric plan"], everyone, {}).wait().succeeded()
    assert not first.exists(MESH)
    launch(lab, made, "fleet", everyone).wait().succeeded()
    mesh = first.fingerprint(MESH)

    launch(lab, made, "slices", ["gpu1"]).wait().succeeded()
    sliced_by_mistake = launch(lab, made, "fleet", ["gpu1"]).wait()
    assert sliced_by_mistake.status == "failed"
    assert "gpufabric_expect_nodes is 3" in sliced_by_mistake.output
    assert first.fingerprint(MESH) == mesh

    dead.stop()
    nightly = Job(lab, made["job_template"]["gpufabric verify"], everyone, {}).wait()
    assert (nightly.status, nightly.artifacts["gpufabric_report"]["hosts"]["unreachable"]) == ("failed", "gpu3")
    end = launch(lab, made, "failure", everyone, **nightly.artifacts).wait()
    assert end.status == "failed"
    assert "gpu3" in end.output
