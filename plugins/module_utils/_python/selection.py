"""Which release of a component a node imports, in an environment that several nodes share.

While they all have the same, the component's .pth file names it. Otherwise that file holds a selector, and what it
would say lies in SITE/_gpufabric/COMPONENT/.nodes: in a file for each node that has switched, and in one for the rest.
"""

from __future__ import annotations

import os
import re
from pathlib import Path

from .._base.files import read_text, remove, write_atomically
from .layout import FOLDER, node_name, users_folder

CHOICES, _REST = ".nodes", ".rest"
_PTH = re.compile(r"gpufabric-(\w+)\.pth")
# It runs at each start of Python, so it imports nothing slow. It finds the environment wherever that is mounted.
_SELECTOR = """import os, sys
node = ''.join(c if c.isascii() and c.isalnum() or c == '-' else '_' for c in os.uname().nodename)
for site in [path for path in sys.path if os.path.isdir(path + '/{folder}')][-1:]:
    own = site + '/{folder}/' + node
    with open(own if os.path.isfile(own) else site + '/{folder}/{rest}') as choice:
        sys.path += [site + '/' + line for line in choice.read().split() if site + '/' + line not in sys.path]
"""


def selected_text(path: Path) -> str | None:
    """A file's text. For a selector, the text that it stands for on this node."""
    text, choices = read_text(path), _choices(path)
    return _choice_of(choices, _own_name()) if choices and text == _selector(path) else text


def select_for_all(pth: Path, text: str) -> None:
    write_atomically(pth, text)
    if choices := _choices(pth):
        remove(choices)


def select_for_this_node(pth: Path, text: str) -> None:
    """Each node writes only its own file, so several can switch at once. The last takes the rest along."""
    choices, name = _choices(pth), _own_name()
    users = [path.name for path in users_folder(str(pth.parent)).glob("[!.]*")]
    if not choices or name not in users or users == [name] or text.startswith("import "):
        select_for_all(pth, text)
        return
    before = read_text(pth)
    if before != _selector(pth):
        choices.mkdir(exist_ok=True)
        # A killed run may have left an older one. A selector that has come meanwhile has its own.
        if read_text(choices / _REST) != (before or "") and read_text(pth) == before:
            write_atomically(choices / _REST, before or "")
    write_atomically(choices / name, text)
    if before != _selector(pth):
        write_atomically(pth, _selector(pth))
    if all(_choice_of(choices, user) == text for user in users):
        write_atomically(choices / _REST, text)


def selected_releases(home: Path) -> set[str]:
    """The folders in a component's home that some node imports."""
    site = home.parents[1]
    files = [site / f"gpufabric-{home.name}.pth", *(home / CHOICES).glob("*")]
    return {str(site / line) for file in files for line in (read_text(file) or "").splitlines()}


def _choices(pth: Path) -> Path | None:
    component = _PTH.fullmatch(pth.name)
    return pth.parent / FOLDER / component[1] / CHOICES if component else None


def _selector(pth: Path) -> str:
    folder = (_choices(pth) or pth).relative_to(pth.parent)
    return f"import sys; exec({_SELECTOR.format(folder=folder, rest=_REST)!r}, {{}})\n"


def _choice_of(choices: Path, node: str) -> str | None:
    return read_text(choices / node) or read_text(choices / _REST)


def _own_name() -> str:
    return node_name(os.uname().nodename)
