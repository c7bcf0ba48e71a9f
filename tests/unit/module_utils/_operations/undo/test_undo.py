"""Rollback, pruning and uninstall, on folders that stand in for a node's."""

import json
import os
import tarfile
from pathlib import Path

import pytest
from ansible_collections.gpufabric.stack.plugins.module_utils._base.release import publish, switch
from ansible_collections.gpufabric.stack.plugins.module_utils._operations.undo import rollback
from ansible_collections.gpufabric.stack.plugins.module_utils._operations.undo.prune import prune_here
from ansible_collections.gpufabric.stack.plugins.module_utils._python.layout import Layout
from ansible_collections.gpufabric.stack.plugins.module_utils._receipts import receipts as _receipts
from ansible_collections.gpufabric.stack.plugins.module_utils._runtime.context import Context
from ansible_collections.gpufabric.stack.plugins.module_utils._undo.environments import remove_wheel
from ansible_collections.gpufabric.stack.plugins.module_utils._undo.outcome import Outcome


class Idle(Context):
    def read_busy(self):
        return {"state": False, "reasons": []}


class Node:
    def __init__(self, folder):
        self.prefix, self.site = folder / "prefix", folder / "env/lib/python3/site-packages"
        self.context = Idle({"prefix": str(self.prefix)})
        self.python = {"site_packages": str(self.site), "torch": "2.9"}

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

    def roll_back(self, *names):
        outcome = Outcome(self.context)
        rollback.roll_back(outcome, list(names), self.python)
        return [finding["id"] for finding in outcome.findings]

    def versions(self):
        receipts = _receipts.read_receipts(str(self.prefix))
        return {name: receipt["broken"] or receipt["version"] for name, receipt in receipts.items()}


@pytest.fixture
def node(tmp_path):
    return Node(tmp_path)


@pytest.fixture
def upgraded(node):
    for number in (1, 2):
        node.nvshmem(str(number))
        node.deepep(number, str(number))
    return node


@pytest.mark.parametrize("name", ["nvshmem", "deepep"])
def test_neither_of_a_pair_goes_back_alone(upgraded, name):
    assert upgraded.roll_back(name) == ["rollback_mismatch"]
    assert upgraded.versions() == {"nvshmem": "2", "deepep": "2"}


def test_a_damaged_previous_version_keeps_all_as_it_is(upgraded):
    (upgraded.prefix / "nvshmem/1/file").unlink()
    assert "previous_damaged" in upgraded.roll_back("nvshmem", "deepep")
    assert upgraded.versions() == {"nvshmem": "2", "deepep": "2"}


def test_a_rollback_that_was_cut_short_is_finished_and_never_flips_forward(upgraded):
    switch(upgraded.prefix / "nvshmem/1")
    for _run in range(2):
        assert upgraded.roll_back("nvshmem", "deepep") == []
        assert upgraded.versions() == {"nvshmem": "1", "deepep": "1"}


def test_a_failed_switch_puts_the_others_back(upgraded, monkeypatch):
    def full(path, text):
        if "01" in text:
            raise OSError(28, "full")

    monkeypatch.setattr(rollback, "write_atomically", full)
    assert set(upgraded.roll_back("nvshmem", "deepep")) == {"disk_full"}
    assert upgraded.versions() == {"nvshmem": "2", "deepep": "2"}


def test_an_upgrade_that_was_cut_short_goes_back_to_what_it_replaced(upgraded):
    upgraded.nvshmem("3", receipt=False)
    for _run in range(2):
        assert upgraded.roll_back("nvshmem") == []
        assert upgraded.versions() == {"nvshmem": "2", "deepep": "2"}


def test_a_wheel_for_another_torch_is_refused(node):
    node.nvshmem("1")
    node.deepep(1, "1", torch="2.8")
    node.deepep(2, "1")
    assert node.roll_back("deepep") == ["rollback_mismatch"]


def test_an_older_receipt_is_not_rewritten_and_can_be_returned_to(node):
    node.nvshmem("1")
    node.deepep(1)
    node.deepep(1, "1")
    assert "built_for" not in json.loads((node.prefix / "receipts/deepep.json").read_text())
    assert node.roll_back("deepep") == ["no_previous_version"]
    node.deepep(2, "1")
    assert (node.roll_back("deepep"), node.versions()["deepep"]) == ([], "1")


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


@pytest.mark.parametrize("edited", [False, True])
def test_an_editable_checkout_stays_only_with_edits(node, edited):
    layout = node.deepep(1, "1")
    checkout = Path(f"{layout.release}-checkout")
    checkout.mkdir()
    (checkout / "source.py").write_text("ours")
    (node.prefix / "artifacts").mkdir()
    with tarfile.open(node.prefix / f"artifacts/{layout.release.name}.tar", "w") as archive:
        archive.add(checkout, "./checkout")
    (checkout / "source.py").write_text("mine" if edited else "ours")
    outcome = Outcome(node.context)
    remove_wheel(outcome, node.site, "deepep")
    assert list(outcome.kept) == [str(checkout)] * edited
    assert [path.name for path in node.site.rglob("*") if path.is_file()] == ["source.py"] * edited
