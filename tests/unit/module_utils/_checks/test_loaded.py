import pytest
from support.fleet import SITE, observation
from support.gpu_diagnosis import evidence, report_of

WHOLE = {
    **{"user": "alice", "time": 0, "modules": {"torch": f"{SITE}/torch/__init__.py"}, "own": "/opt/gpufabric/"},
    **{"libraries": [f"{SITE}/nvidia/nccl/lib/libnccl.so.2"], "not_imported": [], "changes": []},
    **{"errors": {}, "shadowed": {}, "unknown": None},
}


@pytest.mark.parametrize(
    ("loaded", "found"),
    [
        ({}, {}),
        (
            {"errors": {"torch": "no libnccl"}, "changes": ["a package was removed"]},
            {"load_failed": "import torch as alice: no libnccl\na package was removed"},
        ),
        ({"shadowed": {"deep_ep": "/old/egg"}}, {"import_shadowed": "deep_ep comes from /old/egg"}),
        (
            {"libraries": ["/old/libnccl.so.2"]},
            {"library_shadowed": f"/old/libnccl.so.2 is loaded, and the environment's is in {SITE}/nvidia/nccl"},
        ),
        ({"unknown": "no answer"}, {"load_unknown": "as alice: no answer"}),
    ],
)
def test_what_the_import_found_is_named(loaded, found):
    report = report_of({"a": observation(gpufabric_components="none")}, loaded={**WHOLE, **loaded})
    assert evidence(report["hosts"]["a"]) == found
