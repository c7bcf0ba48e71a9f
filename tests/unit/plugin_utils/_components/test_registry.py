"""A component is one place: other code reaches it through the registry, or the tables beside the node's folders."""

import ast
from pathlib import Path

import pytest
from ansible_collections.gpufabric.stack.plugins.module_utils._components.observers import OBSERVERS
from ansible_collections.gpufabric.stack.plugins.module_utils._components.probes import PROBES
from ansible_collections.gpufabric.stack.plugins.plugin_utils._components.registry import COMPONENTS

PLUGINS = Path(__file__).parents[4] / "plugins"
# These name a component for another reason.
EXCEPTIONS = {
    "module_utils/_receipts/released.py": set(COMPONENTS),  # what the first release's receipts did not say
    "module_utils/_kernel/driver_options.py": {"gpudirect"},  # a folder under the prefix
    "module_utils/_checks/hardware.py": {"rdma"},  # a fact
    "plugin_utils/_planning/final_probe.py": {"rdma"},  # a fact
    "module_utils/_operations/health/examine.py": {"rdma"},  # a fact
    "module_utils/_facts/collect.py": {"rdma"},  # a fact
    "module_utils/_facts/python_env.py": {"nvshmem"},  # a fact
    "plugin_utils/_model/proof.py": {"rdma"},  # a test
    "plugin_utils/_report/outputs/prometheus.py": {"rdma"},  # a label
}


def imported(path, tree):
    """The folders that it imports from, as paths below plugins."""
    for statement in (node for node in ast.walk(tree) if isinstance(node, ast.ImportFrom) and node.level):
        package = path.parents[statement.level - 1].joinpath(*(statement.module or "").split("."))
        yield from ((package / alias.name).relative_to(PLUGINS).parts for alias in statement.names)


def named(tree):
    """Texts that are a component's name, and no key of a record."""
    nodes = list(ast.walk(tree))
    keys = [node.slice for node in nodes if isinstance(node, ast.Subscript)]
    keys += [key for node in nodes if isinstance(node, ast.Dict) for key in node.keys]
    return {
        node.value for node in nodes if isinstance(node, ast.Constant) and node.value in COMPONENTS and node not in keys
    }


def test_no_other_code_names_or_imports_a_component():
    leaks = []
    for path in sorted(PLUGINS.glob("*_utils/**/*.py")) + sorted(PLUGINS.glob("action/**/*.py")):
        place, tree = path.relative_to(PLUGINS), ast.parse(path.read_text())
        folders = {parts[:3] for parts in imported(path, tree) if parts[1] == "_components" and parts[2] in COMPONENTS}
        if place.parts[1] != "_components":
            leaks += [f"{place} names {name}" for name in named(tree) - EXCEPTIONS.get(str(place), set())]
            leaks += [f"{place} imports {parts[2]}" for parts in folders]
        elif place.parts[2] in COMPONENTS:
            others = (parts for parts in folders if parts[0] == place.parts[0] and parts[2] != place.parts[2])
            leaks += [f"{place} imports {parts[2]}" for parts in others]
    assert leaks == []


@pytest.mark.parametrize("name", COMPONENTS)
def test_the_node_has_what_the_component_declares(name):
    component = COMPONENTS[name]
    assert (name in OBSERVERS, name in PROBES) == (component.observes is not None, component.probes is not None)
    assert (PLUGINS.parent / "roles" / name / "tasks/apply.yml").is_file()
