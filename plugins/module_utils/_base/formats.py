"""Text of a known form, for the fields of records. The controller checks the form when a record arrives."""

from __future__ import annotations

import sys
from typing import NamedTuple

if sys.version_info >= (3, 9):
    from typing import Annotated as Annotated  # pylint: disable=useless-import-alias
else:

    class Annotated:
        def __class_getitem__(cls, parts: tuple[type, ...]) -> type:
            return parts[0]


class Form(NamedTuple):
    name: str  # as a message says it
    pattern: str  # of the whole text


Commit = Annotated[str, Form("a commit", r"[0-9a-f]{40}")]
Sha256 = Annotated[str, Form("a sha256", r"[0-9a-f]{64}")]
