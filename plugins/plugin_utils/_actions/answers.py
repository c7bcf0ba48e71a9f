"""Read what a node's module answered, so that only values which every output can hold get in."""

from __future__ import annotations

import json
from typing import Any

from .._model.validation import Malformed

LARGEST_ANSWER = 8 << 20
LARGEST_NUMBER = 1 << 64


def read_answer(text: object) -> dict[str, Any]:
    """Raises Malformed."""
    if not isinstance(text, str):
        raise Malformed("is not text")
    if len(text) > LARGEST_ANSWER:
        raise Malformed(f"is larger than {LARGEST_ANSWER >> 20} MiB")
    try:
        answer = json.loads(text, parse_int=_integer, parse_float=_number, parse_constant=_number)
    except json.JSONDecodeError as error:
        raise Malformed(f"is not JSON: {error}") from error
    except RecursionError as error:
        raise Malformed("is nested too deeply") from error
    if not isinstance(answer, dict):
        raise Malformed("is not an object")
    return answer


def _number(text: str) -> float:
    if not abs(value := float(text)) <= LARGEST_NUMBER:  # NaN too
        raise Malformed(f"has the number {text[:30]}")
    return value


def _integer(text: str) -> int:
    _number(text)
    return int(text)
