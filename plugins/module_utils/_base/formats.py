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
AbsolutePath = Annotated[str, Form("an absolute path", r"/[^\x00]*")]
Arch = Annotated[str, Form("an arch such as sm_90 or gfx942", r"sm_\d{2,4}[a-z]?|gfx[0-9a-f]+")]
Abi = Annotated[str, Form("a Python ABI such as cp312", r"[a-z]{1,20}\d{2,4}[a-z]{0,4}")]
Capability = Annotated[str, Form("a compute capability such as 9.0a", r"\d{1,3}\.\d[a-z]?")]

# As in PEP 440, so that it can be compared.
VERSION = (
    r"(?ai)v?(?:(\d{1,99})!)?(\d{1,99}(?:\.\d{1,99})*)"
    r"(?:[-_.]?(alpha|a|beta|b|preview|pre|c|rc)[-_.]?(\d{0,99}))?"
    r"(?:-(\d{1,99})|[-_.]?(?:post|rev|r)[-_.]?(\d{0,99}))?"
    r"(?:[-_.]?dev[-_.]?(\d{0,99}))?"
    r"(?:\+([a-z0-9]+(?:[-_.][a-z0-9]+)*))?"
)
Version = Annotated[str, Form("a version", VERSION)]
