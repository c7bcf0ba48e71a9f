import pytest
from ansible_collections.gpufabric.stack.plugins.plugin_utils._planning.changed_inputs import (
    described_inputs,
    what_changed,
)
from support.fleet import gpus, plan, receipts

DEEPEP = {"gpufabric_components": "deepep", "deepep_version": "a" * 40}


def installed(**settings):
    planned = plan(**settings)
    return {
        name: {**held, "inputs": described_inputs(planned.node.steps[name])} for name, held in receipts(planned).items()
    }


@pytest.mark.parametrize(
    ("facts", "settings", "reason"),
    [
        ({"python.torch.version": "2.15.0"}, {}, "torch changed from 2.14.1+cu130 to 2.15.0"),
        ({"toolkit.version": "13.1"}, {}, "toolkit changed from cuda 13.0 to cuda 13.1"),
        ({"gpus": gpus("sm_100")}, {}, "TORCH_CUDA_ARCH_LIST changed from 9.0 to 10.0"),
        ({}, {"deepep_build_env": {"DEBUG": True}}, "DEBUG changed from none to 1"),
    ],
)
def test_the_plan_says_what_changed(facts, settings, reason):
    assert plan(facts, {"receipts": installed(**DEEPEP)}, **DEEPEP, **settings).decisions["deepep"].reason == reason


def test_a_receipt_of_the_first_release_has_no_inputs_to_compare():
    planned = plan({"toolkit.version": "13.1"}, {"receipts": receipts(plan(**DEEPEP))}, **DEEPEP)
    assert planned.decisions["deepep"].reason == "its inputs changed"


def test_many_or_long_changes_stay_short():
    said = what_changed(dict.fromkeys("abcde", "1"), dict.fromkeys("abcde", "2"))
    assert said == "a changed from 1 to 2; b changed from 1 to 2; c changed from 1 to 2; 2 more changed"
    held = installed(gpufabric_components="job_env", job_env_variables={"LONG": "x" * 5000})["job_env"]
    assert held["inputs"]["variables.LONG"].startswith("digest ")


def test_no_token_is_kept():
    address = "https://user:s3cret-token@example.org/x"
    files = [{"url": address, "dest": "/srv/x", "checksum": "a" * 64}]
    held = installed(
        gpufabric_components="extras,deepep", extras_files=files, deepep_repo=address, deepep_version="a" * 40
    )
    assert {"extras", "deepep"} <= set(held)
    assert "s3cret" not in str(held)
