"""Against a real start of Python, which is what reads the .pth file."""

import os
import random
import subprocess
import sys
from types import SimpleNamespace
from unittest import mock

import pytest
from ansible_collections.gpufabric.stack.plugins.module_utils._python import selection
from ansible_collections.gpufabric.stack.plugins.module_utils._python.layout import Layout, node_name, users_folder

NODES = ("gpu01", "gpu02.example.org", "gpu03")
START = """
import os, site, sys, types
os.uname = lambda: types.SimpleNamespace(nodename=sys.argv[2])
site.addsitedir(sys.argv[1])
import library
print(library.VERSION)
"""


class Environment:
    def __init__(self, site):
        self.site, self.layouts = site, {name: Layout(str(site), "deepep", name) for name in "abc"}
        self.pth = self.layouts["a"].pth
        for name, layout in self.layouts.items():
            layout.release.mkdir(parents=True)
            (layout.release / "library.py").write_text(f"VERSION = {name!r}")
        users_folder(str(site)).mkdir()
        for node in NODES:
            (users_folder(str(site)) / node_name(node)).touch()
        selection.select_for_all(self.pth, self.layouts["a"].pth_text)

    def on(self, node):
        return mock.patch.object(os, "uname", return_value=SimpleNamespace(nodename=node))

    def switch(self, node, name):
        with self.on(node):
            selection.select_for_this_node(self.pth, self.layouts[name].pth_text)

    def believed(self, node):
        with self.on(node):
            return selection.selected_text(self.pth)[-2]

    def imported(self, node):
        return subprocess.check_output([sys.executable, "-BSc", START, self.site, node], text=True).strip()


@pytest.fixture
def shared(tmp_path):
    return Environment(tmp_path / "site packages")


def test_a_node_switches_alone_and_the_last_takes_other_machines_along(shared):
    shared.switch(NODES[1], "b")
    assert [shared.imported(node) for node in (*NODES, "login")] == list("abaa")
    assert {os.path.basename(path) for path in selection.selected_releases(shared.layouts["a"].release.parent)} >= {
        "a",
        "b",
    }
    shared.switch(NODES[0], "b")
    assert shared.imported("login") == "a"
    shared.switch(NODES[2], "b")
    assert shared.imported("login") == "b"


def test_a_switch_for_all_leaves_a_plain_file(shared):
    shared.switch(NODES[0], "b")
    selection.select_for_all(shared.pth, shared.layouts["c"].pth_text)
    assert (shared.pth.read_text(), list(shared.site.rglob(selection.CHOICES))) == ("_gpufabric/deepep/c\n", [])


def test_no_switch_changes_what_another_node_has(shared):
    dice, wanted = random.Random(1), dict.fromkeys(NODES, "a")
    for _step in range(60):
        node, name = dice.choice(NODES), dice.choice("abc")
        shared.switch(node, name)
        wanted[node] = name
        assert {node: shared.believed(node) for node in NODES} == wanted
    assert {node: shared.imported(node) for node in NODES} == wanted
