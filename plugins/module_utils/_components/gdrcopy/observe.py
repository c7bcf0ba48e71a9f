"""Which of GDRCopy's packages the node has, and whose they are."""

from __future__ import annotations

from pathlib import Path
from typing import TypedDict

from ..._facts.observer import Place
from ..._os_packages.database import PACKAGE_DB

GDRCOPY_PACKAGES = ("gdrdrv-dkms", "libgdrapi", "gdrcopy-tests", "gdrcopy")


class Observed(TypedDict):
    packages: dict[str, str]
    is_ours: bool


def observe(place: Place) -> Observed:
    installed = PACKAGE_DB.installed_versions()
    packages = {name: installed[name] for name in GDRCOPY_PACKAGES if name in installed}
    return {"packages": packages, "is_ours": gdrcopy_marker(place.prefix).exists()}


def gdrcopy_marker(prefix: str) -> Path:
    """Names the artifact that the installed packages came from."""
    return Path(prefix, "gdrcopy", "installed")
