"""The first release's code. A checkout may lack git's history, so released.tar.xz holds it: never renew it.

It was made with: git archive COMMIT PARTS... | xz -9e
"""

import tarfile
from pathlib import Path

COMMIT = "02f295092ebdd815e99833138cf4fe5d7e4f35cb"
ARCHIVE = Path(__file__).with_name("released.tar.xz")
STANDINS = "tests/lab/standins"
PARTS = (
    *("ansible.cfg", "collections", "galaxy.yml", "meta", "playbooks", "plugins", "roles", "site.yml"),
    *(f"{STANDINS}/{name}" for name in ("deepep", "download", "gdrcopy", "mscclpp", "note_build.sh")),
)


def unpack(folder):
    with tarfile.open(ARCHIVE) as archive:
        archive.extractall(folder, filter="data")
    return folder


def names_in(folder):
    """The files and folders directly in one of the release's folders, without their suffixes."""
    with tarfile.open(ARCHIVE) as archive:
        return sorted(path.stem for path in map(Path, archive.getnames()) if path.parent == Path(folder))
