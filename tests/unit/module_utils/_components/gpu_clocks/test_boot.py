import subprocess
import sys

import pytest
from ansible_collections.gpufabric.stack.plugins.module_utils._components.gpu_clocks import boot
from ansible_collections.gpufabric.stack.plugins.module_utils._components.gpu_clocks.decide import Wish
from ansible_collections.gpufabric.stack.plugins.module_utils._runtime import changes as _changes
from ansible_collections.gpufabric.stack.plugins.module_utils._runtime.context import Context

WISH = Wish(True, "max", "max")
# What the first release copied, and what a run without -B adds.
FIRST_TREE = (
    "__main__.py",
    "gpufabric/_files.py",
    "gpufabric/_problem.py",
    "gpufabric/_facts/sysroot.py",
    "gpufabric/_gpu/isolate.py",
    "gpufabric/_gpu/nvml.py",
    "gpufabric/_clocks/decide.py",
    "gpufabric/_clocks/observe.py",
    "gpufabric/_clocks/apply.py",
    "gpufabric/_clocks/__pycache__/apply.cpython-38.pyc",
)


@pytest.fixture
def folder(tmp_path, monkeypatch):
    monkeypatch.setattr(_changes, "UNITS", tmp_path / "units")
    monkeypatch.setattr(_changes, "BOOT_TARGET", tmp_path / "units/wants")
    program = tmp_path / "libexec/gpu_clocks"
    for name in FIRST_TREE:
        (program / name).parent.mkdir(parents=True, exist_ok=True)
        (program / name).write_text("old")
    return program


def changed(folder, work, *arguments, check=False):
    changes = _changes.Changes(Context({"prefix": str(folder.parents[1])}, check))
    work(changes, *arguments)
    return changes.result()["changed"]


def test_the_program_has_all_that_it_imports(folder):
    changed(folder, boot.install_boot_program, WISH)
    start = (folder / "__main__.py").read_text().partition("sys.exit")[0]
    code = f"import sys; sys.path.insert(0, {str(folder)!r})\n{start}print(at_boot.__name__)"
    result = subprocess.run([sys.executable, "-I", "-S", "-B", "-c", code], capture_output=True, text=True, check=False)
    assert (result.stdout, result.stderr) == ("at_boot\n", "")


def test_an_install_leaves_nothing_of_an_earlier_releases_program(folder):
    assert changed(folder, boot.install_boot_program, WISH)
    files = {str(path) for path in folder.rglob("*") if path.is_file()}
    assert files == set(boot.program_files(str(folder.parents[1])))
    assert all(any(path.iterdir()) for path in folder.rglob("*") if path.is_dir())
    assert not changed(folder, boot.install_boot_program, WISH)


def test_an_earlier_releases_program_is_removed_whole_but_not_in_check_mode(folder):
    assert changed(folder, boot.remove_boot_program, check=True)
    assert all((folder / name).exists() for name in FIRST_TREE)
    assert changed(folder, boot.remove_boot_program)
    assert not folder.exists()
