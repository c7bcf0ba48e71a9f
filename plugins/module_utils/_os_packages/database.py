"""What is installed on this node, and what its packages are called."""

from __future__ import annotations

from .apt.database import DpkgDatabase
from .protocol import PackageDatabase

PACKAGE_DB: PackageDatabase = DpkgDatabase()
