"""Rules for the project's tree as a whole."""

import io
import re
import subprocess
import tarfile
from pathlib import Path

from support import released_checkout

ROOT = Path(__file__).resolve().parents[2]
SLOW_SUITES = ("bench", "gpu", "integration", "lab", "support", "upstream")
IMPORT_OF_OURS = re.compile(r"^from ansible_collections\.gpufabric\S* import (?:\([^)]*\)|.*)", re.MULTILINE)


def test_the_slow_suites_import_only_what_exists():
    """Also in the programs that they hold as text. Otherwise a moved name shows an hour later, or on a GPU."""
    paths = [path for suite in SLOW_SUITES for path in (ROOT / "tests" / suite).rglob("*.py")]
    imports = [(path, statement) for path in paths for statement in IMPORT_OF_OURS.findall(path.read_text())]
    assert len(imports) > 30
    broken = []
    for path, statement in imports:
        try:
            exec(statement, {})
        except ImportError as error:
            broken.append(f"{path.relative_to(ROOT)}: {error}")
    assert not broken, "\n".join(broken)


def contents(archive):
    return {item.name: archive.extractfile(item).read() if item.isfile() else item.linkname for item in archive}


def test_the_archive_of_the_first_release_is_that_commit():
    git = ("git", "-C", ROOT)
    with tarfile.open(released_checkout.ARCHIVE) as kept:
        assert kept.pax_headers["comment"] == released_checkout.COMMIT
        held = contents(kept)
    assert set(released_checkout.PARTS) <= set(held)
    if subprocess.run([*git, "cat-file", "-e", released_checkout.COMMIT], check=False).returncode == 0:
        made = subprocess.check_output([*git, "archive", released_checkout.COMMIT, *released_checkout.PARTS])
        with tarfile.open(fileobj=io.BytesIO(made)) as original:
            assert held == contents(original)
