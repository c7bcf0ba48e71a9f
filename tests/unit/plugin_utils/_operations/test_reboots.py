from ansible_collections.gpufabric.stack.plugins.plugin_utils._operations.reboots import (
    refusal_to_reboot,
)


def test_the_controller_is_never_rebooted():
    facts = {"os": {"boot_id": "a"}}
    cases = [("a", False), ("b", True), ("b", False)]
    assert [bool(refusal_to_reboot(facts, *case)) for case in cases] == [True, True, False]
