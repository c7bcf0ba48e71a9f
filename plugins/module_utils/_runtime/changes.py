"""Files of our own on a node: one object writes them, honours check mode, and keeps the diff."""

from __future__ import annotations

import inspect
import os
import sys
from pathlib import Path
from types import ModuleType
from typing import TYPE_CHECKING

from .._base.files import link_target, point, read_text, remove, trusted_folder, write_atomically

if TYPE_CHECKING:
    from .context import Context
    from .records import Diff, ModuleResult

UNITS = Path("/etc/systemd/system")
BOOT_TARGET = UNITS / "multi-user.target.wants"
HEADER = "# Written by gpufabric. Changes are overwritten.\n"


class Changes:
    def __init__(self, context: Context) -> None:
        self.context = context
        self._diffs: list[Diff] = []

    def note(self, subject: object, before: str, after: str) -> bool:
        """Record a change. Returns whether to really make it."""
        self._diffs.append(
            {"before_header": str(subject), "after_header": str(subject), "before": before, "after": after}
        )
        return not self.context.check_mode

    def write(self, path: Path, text: str | None, mode: int = 0o644) -> bool:
        """None removes the file. Returns whether it differed."""
        before = read_text(path)
        if before == text and (text is None or path.stat().st_mode & 0o777 == mode):
            return False
        if self.note(path, before or "", text or ""):
            if text is None:
                remove(path)
            else:
                path.parent.mkdir(parents=True, exist_ok=True)
                write_atomically(path, text, mode)
        return True

    def script(self, name: str, module: ModuleType) -> str:
        """Keep a module that imports nothing of ours as a program. Returns the command that runs it."""
        if not self.context.check_mode:
            trusted_folder(self.context.prefix)
        path = Path(self.context.prefix, "libexec", name)
        self.write(path, inspect.getsource(module))
        return f'{system_python()} -I -S "{path}"'

    def boot_unit(self, name: str, text: str | None, wanted_by: Path = BOOT_TARGET) -> bool:
        """Enable a unit for the next boot. systemd is not reloaded: that takes the GPUs from running containers."""
        link, target = wanted_by / name, None if text is None else str(UNITS / name)
        changed = self.write(UNITS / name, text and HEADER + text)
        if link_target(link) != target and self.note(link, f"{link_target(link)}\n", f"{target}\n"):
            link.parent.mkdir(parents=True, exist_ok=True)
            point(link, target) if target else remove(link)
        return changed

    def result(self) -> ModuleResult:
        return {"changed": bool(self._diffs), "diff": self._diffs}


def unit_argument(text: str) -> str:
    """As one word of a unit's command."""
    escapes = {"\\": "\\\\", '"': '\\"', "\n": "\\n", "%": "%%", "$": "$$"}
    return f'"{text.translate(str.maketrans(escapes))}"'


def system_python() -> str:
    """The one that outlives a release upgrade, where there is one."""
    return "/usr/bin/python3" if os.path.exists("/usr/bin/python3") else os.path.realpath(sys.executable)
