"""The project as a user gets it: the files that git knows or would add, and nothing else."""

import shutil

from support.lab.cache import call
from support.lab.play import ROOT


def _files(*folders):
    listing = call("git", "ls-files", "-z", "--cached", "--others", "--exclude-standard", *folders, cwd=ROOT)
    return {name for name in listing.split("\0")[:-1] if (ROOT / name).exists()}


def collection_files():
    """What a run may read, so that every package of the project must hold it: code, pins and the report's assets."""
    return _files("meta", "plugins", "roles")


def copy_checkout(destination):
    for name in _files():
        (destination / name).parent.mkdir(parents=True, exist_ok=True)
        shutil.copy(ROOT / name, destination / name, follow_symlinks=False)
    return destination
