"""Each run is a new Python with Ansible's own loader, on a copy of the collection."""

import json
import os
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

ROOT = Path(__file__).resolve().parents[4]
RUN = """
import json, sys
from ansible.plugins.loader import init_plugin_loader
init_plugin_loader([sys.argv[1]])
finders, compiled = list(sys.meta_path), []
sys.addaudithook(lambda event, arguments: event == "compile" and compiled.append(str(arguments[1])))
from ansible_collections.gpufabric.stack.plugins.plugin_utils._actions import base
print(json.dumps({
    "compiled": [path.rpartition("/plugins/")[2] for path in compiled if "/stack/plugins/" in path],
    "finders_added": [repr(finder) for finder in sys.meta_path if finder not in finders],
    "edited": hasattr(base, "EDITED"),
}))
"""
BASE = "plugin_utils/_actions/base.py"


@pytest.fixture
def plugins(tmp_path):
    collection = tmp_path / "ansible_collections/gpufabric/stack"
    for name in ("plugins", "roles", "meta"):
        shutil.copytree(ROOT / name, collection / name, ignore=shutil.ignore_patterns("__pycache__"))
    return collection / "plugins"


def run(plugins, write=True):
    env = {**os.environ, "PYTHONDONTWRITEBYTECODE": "" if write else "1"}
    return json.loads(subprocess.check_output([sys.executable, "-c", RUN, plugins.parents[3]], env=env, cwd=plugins))


def test_a_later_run_compiles_only_what_has_changed_and_no_finder_stays(plugins):
    first = run(plugins)
    assert {BASE, "module_utils/_facts/records.py"} <= set(first["compiled"])
    with (plugins / BASE).open("a") as source:
        source.write("EDITED = True\n")
    later = run(plugins)
    assert (later["edited"], later["finders_added"]) == (True, [])
    assert [path for path in later["compiled"] if not path.startswith("plugin_utils/_actions/")] == []


def test_it_works_where_no_bytecode_may_be_written(plugins):
    assert BASE in run(plugins, write=False)["compiled"]
    assert list(plugins.rglob("*.pyc")) == []
