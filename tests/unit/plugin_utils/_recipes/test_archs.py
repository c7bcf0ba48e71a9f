import pytest
from ansible_collections.gpufabric.stack.plugins.plugin_utils._model.refusals import Conflict
from ansible_collections.gpufabric.stack.plugins.plugin_utils._recipes.archs import build_archs
from support.fleet import gpus, plan


def archs(toolkit, setting, *present, torch=None):
    facts = {"toolkit.version": toolkit, "gpus": gpus(*present)}
    return build_archs(plan(facts, gpufabric_archs=setting, gpufabric_components="none").node.environment, torch)


@pytest.mark.parametrize(
    ("toolkit", "setting", "present", "expected"),
    [
        ("13.0", "auto", ["sm_100", "sm_90", "sm_90"], ["9.0", "10.0"]),
        ("12.6", "portable", ["sm_90"], ["9.0"]),
        ("12.8", "portable", ["sm_90"], ["9.0", "10.0"]),
        ("12.8.1", "portable", ["sm_90"], ["9.0", "10.0"]),
        ("12.10", "portable", ["sm_90"], ["9.0", "10.0", "10.3"]),
        ("13.0", "10.0;SM_90a+ptx", [], ["9.0a+PTX", "10.0"]),
        ("13.0", [10.0], ["sm_103"], ["10.0"]),
    ],
)
def test_archs(toolkit, setting, present, expected):
    assert archs(toolkit, setting, *present) == expected


def test_archs_that_cannot_work_are_refused():
    with pytest.raises(Conflict, match=r"CUDA 12\.6 cannot compile for arch 10\.0"):
        archs("12.6", "auto", "sm_100")
    with pytest.raises(Conflict, match=r"does not run on this node's arch 10\.0"):
        archs("12.6", "portable", "sm_100")
    with pytest.raises(Conflict, match=r"torch 2\.7\.0 cannot build for arch 10\.3"):
        archs("12.9", "auto", "sm_103", torch={"version": "2.7.0", "archs": ["9.0", "10.0"]})
