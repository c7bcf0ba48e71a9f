import subprocess
import sys

import pytest


@pytest.fixture
def python(tmp_path):
    """A throwaway environment that sees this one's torch."""
    subprocess.run([sys.executable, "-m", "venv", "--without-pip", tmp_path / "env"], check=True)
    own = next((tmp_path / "env").glob("lib/*/site-packages"))
    (own / "outer.pth").write_text("".join(f"{path}\n" for path in sys.path if path.endswith("-packages")))
    return tmp_path / "env/bin/python"
