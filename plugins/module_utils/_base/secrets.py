"""Keeps the tokens in addresses out of plans, receipts, logs and reports."""

from __future__ import annotations

import json
import re
from typing import Iterable, Mapping
from urllib.parse import unquote

MASK = "***"
# The first form is a password with a bare slash. No program takes it, but each prints it.
_USERINFO = re.compile(r"(?<=://)(?:[^/\s:@\[]+:(?!\d*/)[^@\s]*/[^@\s]*|[^/\s]+)(?=@)")
_QUERY = re.compile(r"(://[^?\s]*\?)([^\s#'\"]+)")
_SHORTEST_TOKEN = 8


def mask(text: str) -> str:
    """Hide the user, password and query of every address in text."""
    return _QUERY.sub(rf"\1{MASK}", _USERINFO.sub(MASK, text))


def scrub(text: str, addresses: Iterable[str]) -> str:
    """Like mask, and also hide the addresses' tokens where a program printed them on their own."""
    text = mask(text)
    for address in addresses:
        parts = [part for userinfo in _USERINFO.findall(address) for part in userinfo.split(":")]
        parts += [pair.partition("=")[2] for match in _QUERY.findall(address) for pair in match[1].split("&")]
        for token in parts:
            if len(token) >= _SHORTEST_TOKEN:
                text = text.replace(token, MASK).replace(unquote(token), MASK)
    return text


def pack_secrets(secrets: Mapping[str, str]) -> str:
    """Ansible hides a no_log value from the node's journal only if repr leaves it as it is, so it is hex."""
    return json.dumps(secrets).encode().hex()


def unpack_secrets(packed: str | None) -> dict[str, str]:
    return dict(json.loads(bytes.fromhex(packed))) if packed else {}
