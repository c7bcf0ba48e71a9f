"""Every file that may be sent to a node. make unit-oldest-python runs this on Python 3.8."""

import importlib
from pathlib import Path

import pytest

PLUGINS = Path(__file__).parents[3] / "plugins"
NAMES = sorted(
    ".".join(path.relative_to(PLUGINS).with_suffix("").parts)
    for folder in ("module_utils", "modules")
    for path in (PLUGINS / folder).rglob("*.py")
    if path.name != "__init__.py"
)


def test_both_kinds_of_file_are_found():
    assert {"modules.gpu_facts", "modules.internal.observe", "module_utils._base.files"} <= set(NAMES)


@pytest.mark.parametrize("name", NAMES)
def test_it_imports(name):
    module = importlib.import_module(f"ansible_collections.gpufabric.stack.plugins.{name}")
    assert Path(module.__file__).samefile(PLUGINS / f"{name.replace('.', '/')}.py")
