"""Which images are rebuilt, with stand-ins for the programs that make them."""

import os

import pytest
from ansible_collections.gpufabric.stack.plugins.module_utils._base.problem import Problem
from ansible_collections.gpufabric.stack.plugins.module_utils._components.gpudirect import ensure
from ansible_collections.gpufabric.stack.plugins.module_utils._kernel import initramfs
from ansible_collections.gpufabric.stack.plugins.module_utils._runtime.changes import Changes
from ansible_collections.gpufabric.stack.plugins.module_utils._runtime.context import Context

DRACUT = 'echo "$3" > "$2"'


@pytest.fixture
def set_options(tmp_path, monkeypatch):
    def on_node(images, **programs):
        for folder in ("boot", "bin", "modules/99.9", "modules/99.10"):
            (tmp_path / folder).mkdir(parents=True)
        for name in images:
            (tmp_path / "boot" / name).touch()
            os.utime(tmp_path / "boot" / name, (1, 1))
        for name, script in programs.items():
            (tmp_path / "bin" / name).write_text(f"#!/bin/sh\n{script}\n")
            (tmp_path / "bin" / name).chmod(0o755)
        ensure.set_up(Changes(Context({"prefix": str(tmp_path), "allow_busy": True})), None, "options nvidia A=1\n")
        return {path.name: path.read_text() for path in (tmp_path / "boot").iterdir() if path.read_text()}

    monkeypatch.setattr(initramfs, "BOOT", tmp_path / "boot")
    monkeypatch.setattr(initramfs, "MODULES", tmp_path / "modules")
    monkeypatch.setattr(initramfs, "SYSTEM_PATH", str(tmp_path / "bin"))
    monkeypatch.setattr(ensure, "OUR_FILE", str(tmp_path / "ours.conf"))
    monkeypatch.setattr(Changes, "boot_unit", lambda *arguments: None)
    monkeypatch.setenv("PATH", str(tmp_path / "bin"))
    return on_node


@pytest.mark.parametrize("name", ["initramfs-{}.img", "initrd-{}", "initrd.img-{}"])
def test_dracut_rebuilds_the_newest_kernels_image_under_any_of_its_names(set_options, name):
    images = [name.format(kernel) for kernel in ("99.9", "99.10", "99.10kdump", "0-rescue")]
    assert set_options(images, dracut=DRACUT) == {name.format("99.10"): "99.10\n"}


def test_update_initramfs_comes_first_for_its_own_images(set_options, tmp_path):
    programs = {"update-initramfs": f'echo "$*" > {tmp_path}/boot/initrd.img-$3', "dracut": DRACUT}
    assert set_options(["initrd.img-99.9"], **programs) == {"initrd.img-99.9": "-u -k 99.9\n"}


@pytest.mark.parametrize(
    ("images", "programs", "words"),
    [([], {"dracut": DRACUT}, "was not found"), (["initramfs-99.9.img"], {}, "no program here rebuilds")],
)
def test_an_image_that_cannot_be_rebuilt_is_refused_before_any_change(set_options, tmp_path, images, programs, words):
    with pytest.raises(Problem, match=words):
        set_options(images, **programs)
    assert not (tmp_path / "ours.conf").exists()


def test_a_program_that_succeeds_and_rebuilds_nothing_is_no_success(set_options, tmp_path):
    with pytest.raises(Problem, match="was not rebuilt"):
        set_options(["initrd.img-99.9"], **{"update-initramfs": "echo Not updating initramfs."})
    assert not (tmp_path / "gpudirect/initramfs").exists()


def test_a_node_without_an_initramfs_only_gets_the_options(set_options, tmp_path):
    assert set_options([]) == {}
    assert (tmp_path / "ours.conf").read_text().endswith("options nvidia A=1\n")
