"""A newer gpufabric recompiles nothing unasked."""

import pytest
from ansible_collections.gpufabric.stack.plugins.plugin_utils._planning.planner import plan_fleet
from support.released import INSTALLED, NODES, node_of


def keys(planned):
    return {
        name: {
            "version": decision.step.version,
            "digest": decision.digest,
            "artifact": decision.step.artifact and decision.step.artifact.name,
        }
        for name, decision in planned.decisions.items()
        if decision.step
    }


def builds(components):
    return {name: held for name, held in components.items() if held["artifact"]}


@pytest.mark.parametrize("kind", NODES)
def test_an_installed_node_keeps_every_key(kind):
    assert keys(plan_fleet({"gpu01": node_of(kind)})["gpu01"]) == INSTALLED[kind]


@pytest.mark.parametrize("kind", NODES)
def test_a_new_node_gets_the_builds_of_the_nodes_like_it(kind):
    plans = plan_fleet({"gpu02": node_of(kind, installed=False), "gpu01": node_of(kind)})
    assert builds(keys(plans["gpu02"])) == builds(INSTALLED[kind])
