import os
from types import SimpleNamespace

import pytest
from ansible_collections.gpufabric.stack.plugins.module_utils._base.problem import Problem
from ansible_collections.gpufabric.stack.plugins.module_utils._base.process import TIMED_OUT, Completed
from ansible_collections.gpufabric.stack.plugins.module_utils._components.gdrcopy import dkms
from ansible_collections.gpufabric.stack.plugins.module_utils._kernel import modules
from ansible_collections.gpufabric.stack.plugins.module_utils._receipts.evidence import why_broken
from ansible_collections.gpufabric.stack.plugins.module_utils._runtime.context import Context


@pytest.mark.parametrize(
    ("machine", "filed_under", "installed"),
    [
        ("x86_64", "x86_64", True),
        ("x86_64", "amd64", True),
        ("aarch64", "aarch64", True),
        ("aarch64", "arm64", True),
        ("aarch64", "64k-arm64", False),  # another kernel
    ],
)
def test_dkms_files_a_module_under_either_name_of_the_architecture(
    tmp_path, monkeypatch, machine, filed_under, installed
):
    monkeypatch.setattr(modules, "DKMS_TREE", tmp_path)
    monkeypatch.setattr(os, "uname", lambda: SimpleNamespace(release="6.8.0-1043-nvidia", machine=machine))
    (tmp_path / "gdrdrv/built").mkdir(parents=True)
    (tmp_path / f"gdrdrv/kernel-6.8.0-1043-nvidia-{filed_under}").symlink_to("built")
    assert (dkms.is_installed(), why_broken({"dkms": ["gdrdrv"]}) is None) == (installed, installed)


def test_dkms_asks_no_questions(tmp_path, monkeypatch):
    (tmp_path / "dkms").write_text(f'#!/bin/sh\necho "$DEBIAN_FRONTEND $1" >{tmp_path}/called\n')
    (tmp_path / "dkms").chmod(0o755)
    monkeypatch.setenv("PATH", str(tmp_path))
    monkeypatch.setenv("DEBIAN_FRONTEND", "teletype")
    dkms.reinstall(Context({"prefix": str(tmp_path)}), "2.5.2")
    assert (tmp_path / "called").read_text() == "noninteractive install\n"


def test_a_dkms_that_hangs_is_not_called_a_compile_error(tmp_path, monkeypatch):
    monkeypatch.setattr(dkms, "run", lambda argv, **options: Completed(TIMED_OUT, "", "dkms did not finish"))
    with pytest.raises(Problem, match="DKMS did not finish"):
        dkms.reinstall(Context({"prefix": str(tmp_path)}), "2.5.2")
