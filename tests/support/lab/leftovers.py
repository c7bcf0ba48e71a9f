"""What an uninstall leaves on a node, beyond what the manual says may stay."""

import re
from fnmatch import fnmatch

from support.lab.play import ROOT

FOLDERS = ("/etc", "/home", "/opt", "/root", "/srv", "/usr", "/var")
MAY_DIFFER = re.findall(r"```text\n(.*?)```", (ROOT / "docs/reference/undo.md").read_text(), re.DOTALL)[0].split()


def files(node, folders=FOLDERS):
    """With the folders' names. Ansible's own traces and the lab's are left out."""
    names = node.run("find", *folders, "-xdev", "-type", "d", check=False).stdout.splitlines()
    lines = {*node.fingerprint(*folders), *names}
    return {
        line
        for line in lines
        if not re.search(r"/\.ansible|__pycache__|/lab-|simgpu|lib(cuda|nvidia-ml)\.so|^/var/tmp/", line)
    }


def left_behind(node, before):
    paths = {line.split()[0] for line in files(node) ^ before}
    return sorted(path for path in paths if not any(fnmatch(path, pattern) for pattern in MAY_DIFFER))
