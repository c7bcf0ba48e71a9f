import pytest
from ansible_collections.gpufabric.stack.plugins.module_utils._operations.undo.prune import prune_here


@pytest.mark.parametrize(("keep", "left"), [(0, "145"), (4, "1345")])
def test_pruning_spares_the_last_two_and_what_a_wheel_links(node, keep, left):
    for version in "12345":
        node.nvshmem(version)
    node.deepep(1, "1")
    node.deepep(2, "5")
    request = {"component": "nvshmem", "keep": keep, "releases": True, "spare": [], "build_dir": f"{node.prefix}/build"}
    prune_here(node.context, request)
    assert "".join(sorted(path.name for path in node.prefix.glob("nvshmem/[0-9]"))) == left


def test_pruning_takes_an_artifact_with_its_log_and_build_folder(node):
    forms = ("artifacts/{}.tar", "artifacts/{}.json", "logs/{}.log", "build/{}/lock")
    for number in (1, 2, 3, 4):
        name = node.deepep(number, "1").release.name
        for path in (node.prefix / form.format(name) for form in forms):
            path.parent.mkdir(parents=True, exist_ok=True)
            path.touch()
    request = {"component": "deepep", "keep": 2, "releases": False, "build_dir": f"{node.prefix}/build"}
    prune_here(node.context, {**request, "spare": [f"deepep-{1:020}"]})
    assert sorted(path.stem[-1] for path in node.prefix.glob("*/deepep-*")) == sorted("134" * len(forms))
