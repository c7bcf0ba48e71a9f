"""The rounds of prove.yml and fabric.yml without Ansible. A node has an `observed` inspection, and an `ask`."""

from ansible_collections.gpufabric.stack.plugins.plugin_utils._operations.prove.conductor import Conductor
from ansible_collections.gpufabric.stack.plugins.plugin_utils._operations.prove.participant import Participant
from ansible_collections.gpufabric.stack.plugins.plugin_utils._store.state import FleetState, HostState

TIME = "2026-01-01T00:00:00+00:00"


def run_rounds(nodes, tests, check_mode=False, keeping=True):
    """tests gives the names for an inspection. Returns the conductor's last state."""
    participants = {name: Participant(name, [name], node.ask, check_mode) for name, node in nodes.items()}

    def conductor():
        return Conductor(list(nodes), FleetState(), TIME, keeping)

    for name, node in nodes.items():
        HostState(name).inspection = node.observed
        if "finding" not in node.observed:
            participants[name].survey(node.observed, tests(node.observed), named=tests(node.observed))
    conductor().begin()
    while conductor().pair(forks=5)["pairs"]:
        for step in ("serve", "send", "collect", "stop"):
            for participant in participants.values():
                participant.do(step)
    return conductor().judge()
