import pytest
from ansible_collections.gpufabric.stack.plugins.module_utils._operations.health import slurm
from ansible_collections.gpufabric.stack.plugins.module_utils._operations.health.records import (
    HEALTHY,
    PROBLEM,
    UNKNOWN,
)

OURS = "gpufabric-health: a rail is down [rail_lost]"
DRAIN = ["State=DRAIN", f"Reason={OURS}"]


def health(code):
    return {"code": code, "message": "a rail is down [rail_lost]", "findings": [], "not_tested": []}


def shown(state, reason):
    given = f"   Reason={reason} [root@2027-01-15T08:00:00]\n" if reason else ""
    return f"NodeName=gpu01 Arch=x86_64\n   State={state} ThreadsPerCore=1\n{given}\n"


@pytest.mark.parametrize(
    ("state", "reason", "if_problem", "if_healthy"),
    [
        ("IDLE", "", DRAIN, []),
        ("ALLOCATED", "", DRAIN, []),
        ("IDLE+DRAIN", OURS, [], ["State=UNDRAIN"]),
        ("MIXED+DRAIN", "gpufabric-health: another", DRAIN, ["State=UNDRAIN"]),
        ("IDLE+DRAIN", "new cables", [], []),
        ("IDLE+DRAIN", "gpufabric: upgrade", [], []),
        ("IDLE+DRAIN", "NHC: gpufabric-health: a rail", [], []),
        ("IDLE+DRAIN", "", [], []),
        ("DOWN+DRAIN", OURS, [], []),
        ("IDLE+DRAIN+REBOOT_REQUESTED", OURS, [], []),
    ],
)
def test_only_our_own_drain_is_changed(state, reason, if_problem, if_healthy):
    changes = [slurm.decide(shown(state, reason), health(code))[0] for code in (PROBLEM, HEALTHY)]
    assert changes == [if_problem, if_healthy]


def test_unknown_does_not_even_ask_slurm_and_a_missing_scontrol_is_said():
    assert slurm.tell_slurm("/no/scontrol", "gpu01", health(UNKNOWN)) == ""
    assert slurm.tell_slurm("/no/scontrol", "gpu01", health(PROBLEM)).startswith("Slurm was not told: /no/scontrol")
