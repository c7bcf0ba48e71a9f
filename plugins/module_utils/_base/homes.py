"""An environment's home has its receipts, notes and job settings. That of the one without a name is the prefix."""

from __future__ import annotations

import re
from pathlib import Path

FOLDER = "environments"
DEFAULT = "default"  # what users call the one without a name
NAME = re.compile(r"[a-z0-9][a-z0-9_-]{0,31}")
MOST = 16


def home_of(prefix: str, environment: str | None) -> str:
    return prefix if environment in (None, DEFAULT) else f"{prefix}/{FOLDER}/{environment}"


def named_environments(prefix: str) -> list[str]:
    """Those in which something is installed."""
    found = {receipt.parents[1].name for receipt in Path(prefix, FOLDER).glob("*/receipts/*.json")}
    return sorted(name for name in found if NAME.fullmatch(name) and name != DEFAULT)
