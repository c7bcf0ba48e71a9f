import pytest
from ansible_collections.gpufabric.stack.plugins.plugin_utils._config.settings import (
    resolve,
)
from ansible_collections.gpufabric.stack.plugins.plugin_utils._report.scope import fleet_scope, why_too_few


@pytest.mark.parametrize(
    ("counts", "settings", "awx", "reason"),
    [
        ((4, 4, 0), {}, False, None),
        ((4, 4, 4), {}, True, "AWX does not tell"),
        ((4, 4, 9), {"gpufabric_expect_nodes": "4"}, True, None),
        ((2, 4, 0), {}, False, "--limit"),
        ((2, 2, 4), {}, False, "the mesh has 4"),
        ((2, 2, 0), {}, True, "AWX does not tell"),
        ((4, 4, 4), {"gpufabric_sliced": "true"}, True, "slice"),
    ],
)
def test_part_of_a_fleet_never_passes_for_the_whole(counts, settings, awx, reason):
    scope = fleet_scope(*counts, resolve(settings), awx)
    assert scope["whole"] == (reason is None)
    assert (reason or "") in (scope["reason"] or "")


def test_a_smaller_inventory_is_refused_unless_it_is_a_slice():
    assert "has 2 nodes" in why_too_few(2, resolve({"gpufabric_expect_nodes": 4}))
    assert why_too_few(2, resolve({"gpufabric_expect_nodes": 4, "gpufabric_sliced": True})) is None
