import os
import tarfile
import tempfile
from pathlib import Path

import pytest
from ansible_collections.gpufabric.stack.plugins.module_utils._base.files import point
from ansible_collections.gpufabric.stack.plugins.module_utils._components.job_env import remove as job_env
from ansible_collections.gpufabric.stack.plugins.module_utils._os_packages.added import note_added
from ansible_collections.gpufabric.stack.plugins.module_utils._os_packages.database import PACKAGE_DB
from ansible_collections.gpufabric.stack.plugins.module_utils._undo.environments import remove_wheel
from ansible_collections.gpufabric.stack.plugins.module_utils._undo.outcome import Outcome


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


@pytest.fixture(params=["texts", "files"])
def motd(node, request):
    """A component that has no remover, and whose role has written one file."""
    path = node.prefix / "motd/motd.txt"
    path.parent.mkdir(parents=True)
    path.write_text("hello\n")
    node.know("motd", "files")
    node.record("motd", {request.param: {str(path): "hello\n"}}, kind="files")
    return path


def test_a_component_without_a_remover_loses_what_its_evidence_names(node, motd):
    preview = node.uninstall("motd", check=True)
    assert (preview["components"]["motd"]["state"], motd.exists()) == ("pending", True)
    done = node.uninstall("motd")
    assert (done["components"]["motd"]["state"], done["diff"], done["kept"]) == ("applied", preview["diff"], {})
    assert os.listdir(node.prefix) == ["receipts"]
    assert node.uninstall("motd")["diff"] == []


def test_an_edited_file_is_kept_and_named(node, motd):
    motd.write_text("mine!\n")
    assert node.uninstall("motd")["kept"] == {str(motd): "it was changed"}
    assert (motd.read_text(), node.versions()) == ("mine!\n", {})


def test_a_link_goes_unless_it_points_elsewhere_and_a_path_that_must_only_exist_stays(node, tmp_path):
    links = [tmp_path / "ours", tmp_path / "theirs"]
    (tmp_path / "needed").touch()
    for link in links:
        link.symlink_to("needed")
    node.know("thing", "files")
    node.record("thing", {"links": dict.fromkeys(map(str, links), "needed"), "paths": [str(tmp_path / "needed")]})
    point(links[1], "other")
    assert list(node.uninstall("thing")["kept"]) == [str(links[1])]
    assert sorted(os.listdir(tmp_path)) == ["gpufabric", "needed", "theirs"]


def test_only_the_packages_that_gpufabric_added_are_its_to_remove(node, monkeypatch):
    monkeypatch.setattr(PACKAGE_DB, "installed_versions", lambda: {"added": "1", "theirs": "1"})
    monkeypatch.setattr(PACKAGE_DB, "lost_files", lambda packages: {})
    node.know("tools", "packages")
    node.record("tools", {"packages": ["added", "theirs"]}, kind="packages")
    note_added(str(node.prefix), ["added"])
    assert node.uninstall("tools")["kept"] == {"the package added": "the settings keep it"}


def test_a_change_to_the_system_stays_where_gpufabric_may_not_manage_it(node, motd):
    node.know("motd", "files", changes_system=True)
    assert node.uninstall("motd", manage_system=False)["components"]["motd"]["state"] == "left_out"
    assert motd.exists()


def test_wheels_and_prefixes_go_without_their_receipts(upgraded):
    for receipt in upgraded.prefix.glob("receipts/*"):
        receipt.unlink()
    assert upgraded.uninstall()["findings"] == []
    assert (upgraded.prefix.exists(), os.listdir(upgraded.site)) == (False, [])


def test_what_a_remaining_component_needs_or_loads_is_refused(upgraded, motd):
    upgraded.know("deepep", "wheel", loads=["motd"])
    for name in ("nvshmem", "motd"):
        (finding,) = upgraded.uninstall(name)["findings"]
        assert finding["summary"] == f"{name} is needed by deepep"
        assert f"gpufabric_components={name},deepep" in finding["remedy"]
    assert upgraded.versions() == {"nvshmem": "2", "deepep": "2", "motd": "1"}


@pytest.fixture
def alices(node):
    """DeepEP in an environment of an ordinary user, where that user can reach it."""
    if os.geteuid():
        pytest.skip("only root can make another user's files")
    with tempfile.TemporaryDirectory() as folder:
        node.site = Path(folder, "site-packages")
        node.python["site_packages"] = str(node.site)
        release = node.deepep(1).release
        for path in (Path(folder), *Path(folder).rglob("*")):
            os.lchown(path, 65534, -1)
        yield release


def test_roots_bytecode_does_not_stop_an_uninstall(node, alices):
    (alices / "__pycache__").mkdir()
    (alices / "__pycache__/file.cpython-312.pyc").touch()
    done = node.uninstall()
    assert (done["findings"], done["kept"], os.listdir(node.site)) == ([], {}, [])


def test_what_the_owner_cannot_delete_is_set_aside_and_named(node, alices):
    (alices / "jit").mkdir()
    (alices / "jit/kernel.so").touch()
    done = node.uninstall()
    (left,) = alices.parent.iterdir()
    assert (done["findings"], done["kept"]) == ([], {str(left): "another user has written files in it"})
    assert node.uninstall()["findings"] == []


def test_a_skipped_component_holds_the_rest_only_if_it_is_there(upgraded, motd):
    upgraded.know("mscclpp", "wheel")
    (upgraded.prefix / "deferred.json").write_text("{}")
    assert list(upgraded.uninstall(skip=["mscclpp", "motd"])["kept"].values()) == ["this run does not remove motd"]
    assert (upgraded.uninstall(skip=["mscclpp"])["kept"], upgraded.prefix.exists()) == ({}, False)


@pytest.mark.parametrize("newer_number", [1, 2])
def test_a_wheel_that_an_install_under_another_prefix_uses_goes_only_with_that(node, newer, newer_number):
    layout = node.deepep(1)
    if newer_number == 2:
        layout = node.deepep(2)
    evidence = {"releases": [str(layout.release)], "texts": {str(layout.pth): layout.pth_text}}
    newer.record("deepep", evidence, kind="wheel")
    assert node.uninstall()["kept"] == {str(layout.release.parent): f"the install under {newer.prefix} uses it"}
    assert (node.prefix.exists(), newer.versions()) == (False, {"deepep": "1"})
    assert (newer.uninstall()["kept"], os.listdir(node.site)) == ({}, [])


def test_the_profile_script_of_an_install_under_another_prefix_stays(node, newer, tmp_path, monkeypatch):
    profile = tmp_path / "profile.sh"
    monkeypatch.setattr(job_env, "PROFILE", profile)
    monkeypatch.setattr(job_env, "written", lambda prefix: (Path(prefix, "env.sh"), profile))
    for one in (node, newer):
        one.prefix.mkdir()
        files = [one.prefix / "env.sh", profile]
        for file in files:
            file.write_text(f"# Written by gpufabric\n. {files[0]}\n")
        one.know("job_env", "files", changes_system=True)
        one.record("job_env", {"files": list(map(str, files))})
    assert list(node.uninstall()["kept"].values()) == [f"the install under {newer.prefix} uses job_env"]
    assert (node.prefix.exists(), newer.versions()) == (False, {"job_env": "1"})
    assert (newer.uninstall()["kept"], profile.exists()) == ({}, False)


@pytest.mark.parametrize("text", ['{"format": 1, "added": ["rdma-c', "", '{"added": 5}'])
@pytest.mark.parametrize("installs_again", [False, True])
def test_a_damaged_list_of_packages_is_reported_and_kept(upgraded, text, installs_again):
    (upgraded.prefix / "packages.json").write_text(text)
    if installs_again:
        note_added(str(upgraded.prefix), ["git"])
    (finding,) = upgraded.uninstall()["findings"]
    assert (finding["id"], Path(finding["evidence"]).read_text()) == ("package_list_damaged", text)
