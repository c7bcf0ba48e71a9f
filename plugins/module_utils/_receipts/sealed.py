"""Notes that the node keeps for itself. A checksum tells a damaged one."""

from __future__ import annotations

import contextlib
import json
from pathlib import Path
from typing import Any

from .._base.files import json_digest, read_json, trusted_folder, why_untrusted, write_atomically
from .._base.problem import Problem

FORMAT = 1


def read_sealed(prefix: str, name: str) -> Any:
    """None if it is missing or damaged, or if another user could have written it."""
    stored = {} if why_untrusted(prefix) else read_json(Path(prefix, name)) or {}
    whole = stored.get("format") == FORMAT and stored.get("sha256") == json_digest(stored.get("content"))
    return stored["content"] if whole else None


def write_sealed(prefix: str, name: str, content: object) -> None:
    with contextlib.suppress(OSError, Problem):  # a login without sudo cannot, and a note is not worth a failed probe
        text = json.dumps({"format": FORMAT, "sha256": json_digest(content), "content": content})
        write_atomically(trusted_folder(prefix, name), text)
