import json

import pytest
from ansible_collections.gpufabric.stack.plugins.module_utils._base.release import switch
from ansible_collections.gpufabric.stack.plugins.module_utils._build.store import Store
from ansible_collections.gpufabric.stack.plugins.module_utils._components.gdrcopy import remove as gdrcopy
from ansible_collections.gpufabric.stack.plugins.module_utils._undo import remover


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

    monkeypatch.setattr(remover, "select_for_this_node", full)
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


def test_a_library_that_gpufabric_has_never_heard_of_goes_back_only_with_what_links_it(node):
    node.know("ucx", "prefix")
    node.know("nixl", "prefix")
    for version in "12":
        for name, built_for in (("ucx", {}), ("nixl", {"ucx": version, "ucx_path": f"{node.prefix}/ucx/{version}"})):
            release = node.prefix / name / version
            node.place(release)
            evidence = {"releases": [str(release)], "links": {str(release.with_name("current")): version}}
            node.record(name, evidence, version, kind="prefix", built_for=built_for)
    assert node.roll_back("ucx") == ["rollback_mismatch"]
    assert node.roll_back("ucx", "nixl") == []
    assert node.versions() == {"ucx": "1", "nixl": "1"}


@pytest.mark.parametrize("first_release", [True, False])
def test_gdrcopy_goes_back_by_installing_its_earlier_artifact(node, monkeypatch, first_release):
    marker, names = node.prefix / "gdrcopy/installed", [f"gdrcopy-{number:020}" for number in (1, 2)]
    marker.parent.mkdir(parents=True)
    monkeypatch.setattr(Store, "verified", lambda store, name: name in names)
    monkeypatch.setattr(
        gdrcopy, "ensure_gdrcopy", lambda context, name, *more, **options: marker.write_text(f"{name}\n")
    )
    for name in names:
        marker.write_text(f"{name}\n")
        provenance = {} if first_release and name == names[0] else {"kind": "packages", "artifact": name}
        node.record("gdrcopy", {"texts": {str(marker): f"{name}\n"}, "packages": []}, name[-1], **provenance)
    assert (node.roll_back("gdrcopy"), node.versions()) == ([], {"gdrcopy": "1"})


def test_what_an_upgrade_did_not_reach_stays_and_is_no_error(node):
    node.nvshmem("1")
    node.deepep(1, "1")
    node.deepep(2, "1")
    assert node.roll_back("nvshmem", "deepep", stay=["nvshmem", "deepep"]) == []
    assert node.versions() == {"nvshmem": "1", "deepep": "2"}
