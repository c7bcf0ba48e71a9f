import pytest
from ansible_collections.gpufabric.stack.plugins.plugin_utils._config.settings import SettingError
from ansible_collections.gpufabric.stack.plugins.plugin_utils._model.history import key_of_environment
from ansible_collections.gpufabric.stack.plugins.plugin_utils._model.run import Run
from ansible_collections.gpufabric.stack.plugins.plugin_utils._operations.rollout import staged_nodes
from ansible_collections.gpufabric.stack.plugins.plugin_utils._operations.undo import undo_request
from ansible_collections.gpufabric.stack.plugins.plugin_utils._planning.environment_settings import UnknownEnvironment
from ansible_collections.gpufabric.stack.plugins.plugin_utils._planning.environments import inspections_of
from ansible_collections.gpufabric.stack.plugins.plugin_utils._planning.planner import plan_fleet
from ansible_collections.gpufabric.stack.plugins.plugin_utils._planning.run_settings import run_settings
from ansible_collections.gpufabric.stack.plugins.plugin_utils._report.build import build_report
from support.fleet import observation, plan, probed, problems, receipts, text

A, B = ({"gpufabric_python": f"/opt/{name}/bin/python"} for name in "ab")
TIME = "2026-01-01T00:00:00+00:00"


def chosen(environments, operation="site", seen=None, **given):
    return run_settings({"gpufabric_environments": environments, **given}, Run(operation), None, seen)


def inspections(environments, host="gpu01", own=None, seen=None, facts=None, operation="site", **given):
    settings, whole = chosen(environments, operation, **given), observation(facts, seen)
    answers = {}
    for name, one in settings.environments.items():
        python = one["gpufabric_python"]
        answer = observation({**(facts or {}), "python.executable": python})["observation"]
        kept = {"applied": None, "proofs": {}, "waiting": {}, "moves_from": None, "components": {}}
        answers[name] = {**answer, **kept, "identity": python, **(own or {}).get(name, {})}
    whole = {**whole, "settings": settings.node, "observation": {**whole["observation"], "environments": answers}}
    return {key_of_environment(host, name): one for name, one in inspections_of(whole, settings.environments).items()}


def planned(*arguments, **options):
    return plan_fleet(inspections(*arguments, **options))


@pytest.mark.parametrize(
    ("listed", "said"),
    [
        (["a"], "must map names"),
        ({"a/b": A}, "up to 32 letters"),
        ({"..": A}, "up to 32 letters"),
        ({"Default": A}, "choose another"),
        ({"a": A, "A ": B}, "has a twice"),
        ({f"e{number}": None for number in range(17)}, "the most is 16"),
    ],
)
def test_a_list_that_cannot_be_used_refuses_the_node(listed, said):
    with pytest.raises(SettingError, match=said):
        chosen(listed)


@pytest.mark.parametrize(
    ("own", "said"),
    [
        ({"gpufabric_prefix": "/x"}, "gpufabric_prefix cannot differ between environments"),
        ({"ssh_mesh_port": 1}, "ssh_mesh_port cannot differ"),
        ({"deepep_prest": "v2"}, "did you mean deepep_preset?"),
        ({"deepep_preset": "v9"}, "in the environment b"),
        ({"gpufabric_components": "rdma"}, "rdma is for the whole node"),
        ("/opt/b/bin/python", "must be a mapping"),
    ],
)
def test_a_bad_setting_refuses_only_its_environment(own, said):
    settings = chosen({"a": A, "b": own})
    assert list(settings.environments) == ["a"]
    assert said in settings.refused["b"]["finding"]["evidence"]


@pytest.mark.parametrize(
    ("nodes", "own", "expected"),
    [
        ("auto", "pplx", ["pplx"]),
        ("deepep,job_env", "auto,pplx", ["deepep", "job_env"]),
        ("deepep,pplx,job_env", "pplx", ["pplx", "job_env"]),
        ("node_health", "deepep", ["none"]),
    ],
)
def test_a_narrow_run_stays_narrow(nodes, own, expected):
    settings = chosen({"a": {"gpufabric_components": own}}, gpufabric_components=nodes)
    assert settings.environments["a"]["gpufabric_components"] == expected


def test_variables_add_up_and_tokens_stay_out_of_the_nodes_settings():
    own = {"job_env_variables": {"B": 2}, "deepep_repo": "https://me:secret@git.example.org/x"}
    settings = chosen({"a": own}, job_env_variables={"A": 1, "B": 1})
    assert settings.environments["a"]["job_env_variables"] == {"A": 1, "B": 2}
    assert "secret" not in repr((settings.node, settings.environments))


def test_a_run_for_an_unknown_environment_is_refused():
    with pytest.raises(UnknownEnvironment, match="did you mean vllm"):
        chosen({"vllm": A}, gpufabric_only_environments="vlm")


def test_equal_builds_are_one_and_are_those_of_a_node_without_names():
    plans = planned({"a": A, "b": B}, gpufabric_components="deepep,job_env")
    (supply,) = (supply for one in plans.values() for supply in one.supplies)
    assert supply.artifact.name == plan(gpufabric_components="deepep").node.steps["deepep"].artifact.name
    assert (list(plans["gpu01"].decisions), supply.for_others) == (["job_env"], False)
    assert plans["gpu01"].node.steps["job_env"].inputs["paths"] == {}
    variables = plans["gpu01/b"].node.steps["job_env"].inputs["variables"]
    assert variables["NVSHMEM_DIR"] == "/opt/gpufabric/environments/b/nvshmem/current"


def test_the_node_gets_what_an_environment_needs_of_it():
    own = {**A, "nvshmem_from": "source", "nvshmem_profile": "ibrc_gdrcopy"}
    plans = planned({"a": own}, gpufabric_components="nvshmem")
    assert (plans["gpu01"].runnable, plans["gpu01/a"].runnable) == (["gdrcopy"], ["nvshmem"])


def test_what_refuses_one_leaves_the_other_and_what_refuses_the_node_leaves_none():
    plans = planned(
        {"a": {**A, "nvshmem_from": "torch", "nvshmem_version": "3.3.9"}, "b": B}, gpufabric_components="nvshmem"
    )
    assert (plans["gpu01/a"].runnable, plans["gpu01/b"].runnable) == ([], ["nvshmem"])
    plans = planned({"a": A}, gpufabric_components="nvshmem,rdma", gpufabric_manage_system=False)
    assert plans["gpu01/a"].runnable == []


def test_two_names_for_one_python_are_both_refused():
    plans = planned({"a": A, "b": B, "c": {"gpufabric_python": "/c"}}, own={"b": {"identity": A["gpufabric_python"]}})
    assert "a and b are one Python" in text(plans["gpu01/a"])
    assert [bool(plans[f"gpu01/{name}"].runnable) for name in "abc"] == [False, False, True]


def test_a_moved_node_builds_nothing():
    held = receipts(plan(gpufabric_components="deepep"))
    own = {"a": {"receipts": held, "moves_from": "default"}}
    homes = {"default": {"python": "/opt/env/bin/python", "components": [], "applied": None}}
    environments = {"a": {"gpufabric_python": "/opt/env/bin/python"}}
    plans = planned(environments, own=own, seen={"homes": homes, "receipts": held}, gpufabric_components="deepep")
    assert (plans["gpu01/a"].runnable, plans["gpu01/a"].supplies, problems(plans["gpu01"])) == (["python_env"], [], {})
    assert plans["gpu01/a"].node.steps["python_env"].parameters["move"]["components"][-1] == "python_env"


def test_a_forgotten_list_sets_up_no_other_environment():
    applied = {"values": {"gpufabric_environments": {"a": ""}}, "given": {}}
    seen = {"applied": applied, "homes": {"a": {"python": "/opt/env/bin/python", "components": [], "applied": None}}}
    assert problems(plan({"python": None}, seen))["setting_forgotten"] == "error"
    assert problems(plan(None, seen))["environment_listed_twice"] == "error"


def test_a_rollout_stages_nodes_and_not_their_environments():
    fleet = {**inspections({"a": A, "b": B}), **inspections({"a": A}, "gpu02")}
    assert staged_nodes(plan_fleet(fleet)) == {"gpu01": True, "gpu02": True}


def test_an_uninstall_of_one_environment_leaves_the_node_alone():
    seen = inspections({"a": A, "b": B}, operation="uninstall", gpufabric_only_environments="a")
    requests = {key: undo_request("uninstall", key, one) for key, one in seen.items()}
    assert (list(requests), requests["gpu01"]["components"], requests["gpu01"]["everything"]) == (
        ["gpu01", "gpu01/a"],
        [],
        False,
    )
    assert {"deepep", "job_env"} <= set(requests["gpu01/a"]["components"]) - {"rdma"}


def report_of_two(**given):
    plans = plan_fleet(inspections({"a": A, "b": B}, **given), False)
    histories = {key: probed() for key in plans}
    histories["gpu01/a"].environment, histories["gpu01/b"].environment = "a", "b"
    return build_report(plans, histories, "verify", TIME)


def test_an_expectation_of_the_python_is_put_to_each_environment_and_others_to_the_node():
    expect = {"in a": "python.executable == '/opt/a/bin/python'", "GPUs": "length(gpus[:1]) == `8`"}
    findings = report_of_two(gpufabric_components="none", gpufabric_expect=expect)["hosts"]["gpu01"]["findings"]
    assert [(one["summary"].startswith("b: "), one["evidence"]) for one in findings] == [
        (False, "GPUs: found 1"),
        (True, 'in a: found "/opt/b/bin/python"'),
    ]


def test_the_report_tells_a_fault_of_the_node_once_and_one_of_an_environment_by_its_name():
    report = report_of_two(gpufabric_components="nvshmem", gpufabric_expect_gpus=8)
    summaries = [finding["summary"] for finding in report["hosts"]["gpu01"]["findings"]]
    assert (list(report["hosts"]), report["counts"]) == (["gpu01"], {"failed": 1})
    assert summaries[1:] == ["a: nvshmem needs to be set up", "b: nvshmem needs to be set up"]


def test_verify_recalls_the_environments_and_all_that_each_has():
    own = {"values": {**A, "gpufabric_components": "job_env"}, "given": {}}
    homes = {"a": {"python": None, "components": ["deepep"], "applied": own}}
    applied = {"values": {"gpufabric_environments": {"a": "", "gone": ""}}, "given": {}}
    seen = observation(seen={"applied": applied, "homes": homes})["observation"]
    (settings,) = run_settings({}, Run("verify"), None, seen).environments.values()
    assert (settings["gpufabric_python"], settings["gpufabric_components"]) == (*A.values(), ["job_env", "deepep"])
