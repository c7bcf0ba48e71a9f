"""Read what a node's module answered, so that only values which every output can hold get in."""

from __future__ import annotations

import json
from typing import Any

LARGEST_ANSWER = 8 << 20
LARGEST_NUMBER = 1 << 64


def read_answer(text: str) -> dict[str, Any]:
    if len(text) > LARGEST_ANSWER:
        raise ValueError(f"it is larger than {LARGEST_ANSWER >> 20} MiB")
    answer = json.loads(text, parse_int=_integer, parse_float=_number, parse_constant=_number)
    if not isinstance(answer, dict):
        raise TypeError("it is no object")
    return answer


def _number(text: str) -> float:
    if not abs(value := float(text)) <= LARGEST_NUMBER:  # NaN too
        raise ValueError(f"it has the number {text[:30]}")
    return value


def _integer(text: str) -> int:
    _number(text)
    return int(text)
