from ansible_collections.gpufabric.stack.plugins.module_utils._base.finding import Finding
from ansible_collections.gpufabric.stack.plugins.plugin_utils._planning.planner import plan_fleet
from support.fleet import observation, problems


def with_container(**inside):
    settings = {"gpufabric_container": "box", "gpufabric_components": "gdrcopy,nvshmem,job_env"}
    theirs = observation({"toolkit.version": "12.8", "toolkit.home": "/cuda", "python.executable": "/venv/bin/python"})
    container = inside or {**theirs["observation"], "components": {}, "id": "c0ffee"}
    return plan_fleet({"gpu01": observation(None, {"container": container}, **settings)})["gpu01"]


def test_each_component_is_planned_on_its_own_target():
    planned = with_container()
    host, container = planned.decisions["job_env"].target, planned.decisions["nvshmem"].target
    assert (host.facts["toolkit"]["version"], container.facts["toolkit"]["version"]) == ("13.0", "12.8")
    assert container.settings["gpufabric_python"] == "/venv/bin/python"
    assert (list(host.steps), list(container.steps)) == (["gdrcopy", "job_env"], ["gdrcopy", "nvshmem", "job_env"])
    variables = host.steps["job_env"].inputs["variables"]
    assert (variables["CUDA_HOME"], variables["NVSHMEM_DIR"]) == ("/usr/local/cuda", None)


def test_a_container_that_is_not_there_stops_the_plan():
    planned = with_container(finding=Finding("container_missing", "error", "there is no container box").record())
    assert (problems(planned), planned.node) == ({"container_missing": "error"}, None)
