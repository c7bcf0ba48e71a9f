import pytest
from ansible_collections.gpufabric.stack.plugins.plugin_utils._components.gdrcopy.component import ALLOW_NO_REVISION
from ansible_collections.gpufabric.stack.plugins.plugin_utils._planning.planner import plan_fleet
from support.fleet import plan, problems
from support.released import INSTALLED, node_of

GDRCOPY = {"gpufabric_components": "gdrcopy"}


@pytest.mark.parametrize(
    ("facts", "settings", "expected"),
    [
        (
            {"os.kernel": "6.15.0-1"},
            {"gdrcopy_version": "2.5.1", "gdrcopy_url": "/a", "gdrcopy_checksum": "0" * 64},
            {"gdrcopy_too_old": "error"},
        ),
        ({"os.kernel": "6.9.0-1"}, {"gdrcopy_version": "2.5.1", "gdrcopy_url": "/a", "gdrcopy_checksum": "0" * 64}, {}),
        ({"driver.version": "590.44.01"}, {}, {"nvidia_sources_missing": "error"}),
        ({"driver.flavor": "proprietary"}, {}, {"nvidia_sources_missing": "error"}),
        ({"kernel.unenrolled_key": "mok.pub is not enrolled"}, {}, {"secure_boot_key": "warning"}),
        ({"os.container": "docker", "kernel.nvidia_sources": []}, {}, {"gdrcopy_needs_host": "info"}),
        ({"gdrcopy.packages": {"libgdrapi": "2.4-1"}}, {}, {"component_refused": "error"}),
        ({"gdrcopy.packages": {"libgdrapi": "2.4-1"}}, {"gdrcopy_replace": True}, {}),
    ],
)
def test_gdrcopy_refusals(facts, settings, expected):
    assert problems(plan(facts, **GDRCOPY, **settings)) == expected


@pytest.mark.parametrize(("kind", "mended"), [("debian", True), ("default", False)])
def test_gdrcopys_source_format_is_changed_on_debian_alone_and_outside_the_key(kind, mended):
    built = plan_fleet({"gpu01": node_of(kind, installed=False)})["gpu01"].node.steps["gdrcopy"].artifact
    assert built.recipe["commands"] == [ALLOW_NO_REVISION] * mended + built.inputs["commands"]
    assert built.name == INSTALLED[kind]["gdrcopy"]["artifact"]
