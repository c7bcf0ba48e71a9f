"""The project as a user gets it: the files that git knows or would add, and nothing else."""

import shutil

from support.lab.cache import call
from support.lab.play import ROOT


def copy_checkout(destination):
    for name in call("git", "ls-files", "-z", "--cached", "--others", "--exclude-standard", cwd=ROOT).split("\0")[:-1]:
        if (ROOT / name).exists():
            (destination / name).parent.mkdir(parents=True, exist_ok=True)
            shutil.copy(ROOT / name, destination / name, follow_symlinks=False)
    return destination
