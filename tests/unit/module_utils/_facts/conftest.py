import os
import shutil
import tempfile
from pathlib import Path

import pytest
from support.lab.tree import write_tree


@pytest.fixture
def put():
    def write(root, files):
        for name, text in files.items():
            path = root / name
            path.parent.mkdir(parents=True, exist_ok=True)
            path.write_text(text)
            path.chmod(0o755 if text.startswith("#!") else 0o644)
        return root

    return write


@pytest.fixture
def tree(tmp_path, put):
    def write(machine, files=None):
        write_tree(machine, tmp_path)
        return put(tmp_path, files or {})

    return write


@pytest.fixture
def public_folder():
    """One that other users can enter, unlike tmp_path."""
    if os.geteuid():
        pytest.skip("only root can act as another user")
    folder = Path(tempfile.mkdtemp())
    folder.chmod(0o755)
    yield folder
    shutil.rmtree(folder)
