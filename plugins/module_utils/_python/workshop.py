"""Where a node resolves Python packages for a bundle. A component builds its project here to learn what that needs."""

from __future__ import annotations

from pathlib import Path
from typing import NamedTuple

from .._base.as_user import as_user
from .._runtime.context import Context
from .._uv.client import Uv


class Workshop(NamedTuple):
    context: Context
    uv: Uv
    python: str
    uid: int
    folder: Path  # belongs to uid

    @property
    def built(self) -> Path:
        """For what a project's build makes, which is not bundled."""
        return self.folder / "built"

    def list_option(self, option: str, lines: list[str]) -> list[str]:
        """The arguments that hand these lines to uv, in a file."""
        file = self.folder / f"{option}.txt"
        as_user(self.uid, lambda: file.write_text("".join(f"{line}\n" for line in lines)))
        return [f"--{option}", str(file)]
