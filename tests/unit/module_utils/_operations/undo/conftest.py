"""Folders that stand in for a node's."""

import os

import pytest
from ansible_collections.gpufabric.stack.plugins.module_utils._base.release import publish, switch
from ansible_collections.gpufabric.stack.plugins.module_utils._operations.undo import rollback
from ansible_collections.gpufabric.stack.plugins.module_utils._operations.undo.serve import undo_here
from ansible_collections.gpufabric.stack.plugins.module_utils._python.layout import Layout
from ansible_collections.gpufabric.stack.plugins.module_utils._receipts import receipts as _receipts
from ansible_collections.gpufabric.stack.plugins.module_utils._runtime.context import Context
from ansible_collections.gpufabric.stack.plugins.module_utils._undo.outcome import Outcome


class Idle(Context):
    def read_busy(self):
        return {"state": False, "reasons": []}


class Node:
    def __init__(self, folder):
        self.prefix, self.site = folder / "gpufabric", folder / "env/lib/python3/site-packages"
        self.context = Idle({"prefix": str(self.prefix)})
        self.python = {"site_packages": str(self.site), "torch": "2.9"}
        self.traits = {}
        self.know("nvshmem", "prefix")
        self.know("deepep", "wheel")

    def know(self, name, install, **traits):
        self.traits[name] = {"install": install, "in_container": False, "changes_system": False, "loads": [], **traits}

    def record(self, name, evidence, version="1", **provenance):
        _receipts.write_receipt(self.context, name, version, version, evidence, {}, provenance)

    def uninstall(self, *names, check=False, skip=(), **options):
        request = {
            "operation": "uninstall",
            "components": [name for name in names or self.traits if name not in skip],
            "everything": not names,
            "traits": self.traits,
            "python": self.python,
            "node_name": "gpu01",
            "keep_packages": True,
            "leave": {},
            "cached": [],
            "build_dir": f"{self.prefix}/build",
        }
        return undo_here(Idle({"prefix": str(self.prefix), **options}, check), request)

    def place(self, release):
        stage = release.with_name(".stage")
        stage.mkdir(parents=True)
        (stage / "file").write_text(release.name)
        publish(stage, release)
        switch(release)

    def nvshmem(self, version, receipt=True):
        release = self.prefix / "nvshmem" / version
        self.place(release)
        os.utime(release, (int(version), int(version)))
        evidence = {"releases": [str(release)], "links": {str(release.with_name("current")): version}}
        if receipt:
            _receipts.write_receipt(self.context, "nvshmem", version, version, evidence, {}, {"built_for": {}})

    def deepep(self, number, nvshmem=None, torch="2.9"):
        """Without nvshmem, the receipt is one from before `built_for`."""
        layout = Layout(str(self.site), "deepep", f"deepep-{number:020}")
        self.place(layout.release)
        layout.pth.write_text(layout.pth_text)
        evidence = {"releases": [str(layout.release)], "texts": {str(layout.pth): layout.pth_text}}
        ties = nvshmem and {"built_for": {"nvshmem_path": f"{self.prefix}/nvshmem/{nvshmem}", "torch": torch}}
        _receipts.write_receipt(self.context, "deepep", str(number), str(number), evidence, {}, ties)
        return layout

    def roll_back(self, *names, stay=()):
        outcome = Outcome(self.context)
        rollback.roll_back(outcome, list(names), self.traits, self.python, stay)
        return [finding["id"] for finding in outcome.findings]

    def versions(self):
        receipts = _receipts.read_receipts(str(self.prefix))
        return {name: receipt["broken"] or receipt["version"] for name, receipt in receipts.items()}


@pytest.fixture
def node(tmp_path):
    return Node(tmp_path)


@pytest.fixture
def newer(tmp_path):
    """The same node and environment, under another prefix."""
    other = Node(tmp_path)
    other.prefix = tmp_path / "gpufabric2"
    other.context = Idle({"prefix": str(other.prefix)})
    return other


@pytest.fixture
def upgraded(node):
    for number in (1, 2):
        node.nvshmem(str(number))
        node.deepep(number, str(number))
    return node
