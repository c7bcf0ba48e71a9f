"""Read receipts from the node's disk. Their form is checked here, once."""

from __future__ import annotations

from pathlib import Path
from typing import Callable, Mapping, cast

from .._base.files import read_json
from .._base.release import is_description
from .records import Receipt

_Test = Callable[[object], bool]


def receipt_path(home: str, component: str) -> Path:
    return Path(home, "receipts", f"{component}.json")


def all_receipts(home: str) -> dict[str, Receipt | None]:
    """None for one that is damaged."""
    return {path.stem: _checked(read_json(path)) for path in sorted(Path(home, "receipts").glob("*.json"))}


def stored_receipts(home: str) -> dict[str, Receipt]:
    """Without the damaged ones."""
    return {name: receipt for name, receipt in all_receipts(home).items() if receipt}


def _checked(stored: object) -> Receipt | None:
    """A part that a receipt can do without is left out when it is malformed."""
    if not isinstance(stored, dict) or not all(test(stored.get(key)) for key, test in _REQUIRED.items()):
        return None
    sound = {key: value for key, value in stored.items() if key not in _OPTIONAL or _OPTIONAL[key](value)}
    history = {key: earlier for key in ("previous", "undone") if (earlier := _checked(sound.pop(key, None)))}
    return cast(Receipt, {**sound, **history})


def _is(*types: type) -> _Test:
    return lambda value: isinstance(value, types)


def _list_of(test: _Test) -> _Test:
    return lambda value: isinstance(value, list) and all(map(test, value))


def _dict_of(test: _Test) -> _Test:
    return lambda value: isinstance(value, dict) and all(map(test, value.values()))


def _with(tests: Mapping[str, _Test]) -> _Test:
    return lambda value: isinstance(value, dict) and all(tests[key](value[key]) for key in tests if key in value)


_TEXT, _TEXT_OR_NULL = _is(str), _is(str, type(None))
_EVIDENCE = {
    "uid": _is(int, type(None)),
    "files": _dict_of(lambda value: value is None or is_description(value)),
    **dict.fromkeys(("packages", "releases", "paths", "modules", "dkms"), _list_of(_TEXT)),
    **dict.fromkeys(("texts", "links", "daemons"), _dict_of(_TEXT)),
}
_REQUIRED = {"digest": _TEXT_OR_NULL, "version": _TEXT, "commits": _dict_of(_TEXT), "evidence": _with(_EVIDENCE)}
_OPTIONAL: dict[str, _Test] = {
    "needs": _list_of(_TEXT),
    "built_for": _dict_of(_TEXT_OR_NULL),
    "kind": lambda value: value in ("wheel", "prefix", "packages", "files"),
    "artifact": _TEXT_OR_NULL,
    "inputs": _dict_of(_TEXT),
}
