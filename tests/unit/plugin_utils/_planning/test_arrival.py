import pytest
from ansible_collections.gpufabric.stack.plugins.plugin_utils._components.ssh_mesh.rosters import (
    store_roster,
    stored_roster,
)
from ansible_collections.gpufabric.stack.plugins.plugin_utils._config.settings import resolve
from ansible_collections.gpufabric.stack.plugins.plugin_utils._model.component import Inquiry
from ansible_collections.gpufabric.stack.plugins.plugin_utils._model.validation import Malformed
from ansible_collections.gpufabric.stack.plugins.plugin_utils._planning.arrival import (
    observe_request,
    read_observation,
    set_shared_parts_aside,
)
from ansible_collections.gpufabric.stack.plugins.plugin_utils._store.documents import Documents
from support.fleet import observation


def request_for(**settings):
    return observe_request(Inquiry(resolve(settings), ["gpu01"], Documents()))


def answer(**components):
    whole = observation()["observation"]
    whole["components"].update({"aiter": None, **components})
    return whole


def test_each_component_is_asked_where_it_goes():
    request = request_for(extras_pip=["wheel"], gpufabric_container="box")
    assert set(request["components"]) == {"rdma", "gdrcopy", "gpu_clocks", "job_env", "ssh_mesh"}
    assert set(request["target"]["components"]) == {"aiter", "extras"}
    assert "ssh_mesh" not in request_for(gpufabric_components="rdma")["components"]


@pytest.mark.parametrize(
    ("parts", "settings", "fault"),
    [
        ({"rdma": {"lacks": 7, "naming_rules": False}}, {}, "components.rdma.lacks is 7, and should be a list"),
        ({"deepep": {}}, {}, "components.deepep was not asked for"),
        ({}, {"extras_pip": ["wheel"]}, "components.extras is missing"),
        ({}, {"deepep_remote_src": "/src"}, "sources./src is missing"),
    ],
)
def test_a_wrong_answer_is_refused_with_its_place(parts, settings, fault):
    assert read_observation(answer(), request_for()) == answer()
    with pytest.raises(Malformed) as caught:
        read_observation(answer(**parts), request_for(**settings))
    assert str(caught.value) == fault


def test_the_roster_is_kept_once_for_the_fleet():
    whole, documents = answer(), Documents()
    roster = whole["components"]["ssh_mesh"]["roster"] = {"gone": {"removed": True, "serial": 2}}
    set_shared_parts_aside(whole, documents)
    assert whole["components"]["ssh_mesh"]["roster"] is None
    assert stored_roster(documents, store_roster(Documents(), roster)) == roster
