"""Check JSON against its record's type, once, where it arrives. Code behind that may rely on the type."""

from __future__ import annotations

import re
import types
from collections.abc import Callable
from functools import cache
from typing import Annotated, Any, Literal, TypeVar, Union, cast, get_args, get_origin, get_type_hints, is_typeddict

_Record = TypeVar("_Record")
_Check = Callable[[Any], None]
_MISSING = "is missing"
_SCALARS: dict[object, tuple[str, tuple[type, ...]]] = {
    str: ("text", (str,)),
    int: ("a whole number", (int,)),
    float: ("a number", (int, float)),
    bool: ("true or false", (bool,)),
    type(None): ("null", (type(None),)),
}


class Malformed(ValueError):
    """Data from a node or a file does not have its record's form."""

    def __init__(self, fault: str, *path: object) -> None:
        super().__init__(fault)
        self.path = list(path)

    def __str__(self) -> str:
        place = ".".join(map(str, self.path)).encode("unicode_escape").decode()  # keys are the sender's too
        return f"{place[:200] or 'it'} {self.args[0]}"


def validated(record: type[_Record], value: object) -> _Record:
    """value, if it is such a record. Keys that the record does not name are let through. Raises Malformed."""
    _checker(cast(Any, record))(value)
    return cast(_Record, value)


def prepare_checks(*records: object) -> None:
    """Now, and not in each process that is forked later."""
    for record in records:
        _checker(cast(Any, record))


def _unexpected(value: object, expected: str) -> Malformed:
    return Malformed(f"is {value!a:.60}, and should be {expected}")


@cache
def _checker(hint: Any) -> _Check:
    origin, parts = get_origin(hint), get_args(hint)
    if hint is Any or hint is object:
        return lambda value: None
    if hint in _SCALARS:
        return _kind(*_SCALARS[hint])
    if is_typeddict(hint):
        return _record(hint)
    if origin is Annotated:
        return _form(*parts[1])
    if origin is Literal:
        return _choice(parts)
    if origin in (Union, types.UnionType):
        return _union(parts)
    if origin is list:
        return _collection(_kind("a list", (list,)), enumerate, _checker(int), _checker(parts[0]))
    if origin is tuple:
        return _row([*map(_checker, parts)])
    if origin is dict:
        return _collection(_kind("an object", (dict,)), dict.items, *map(_checker, parts))
    raise TypeError(f"{hint} is no type of JSON")


def _kind(name: str, accepted: tuple[type, ...]) -> _Check:
    def check(value: object) -> None:
        if type(value) not in accepted:
            raise _unexpected(value, name)

    return check


def _form(name: str, pattern: str) -> _Check:
    matches = re.compile(pattern, re.ASCII).fullmatch

    def check(value: object) -> None:
        if not isinstance(value, str) or not matches(value):
            raise _unexpected(value, name)

    return check


def _choice(choices: tuple[object, ...]) -> _Check:
    def check(value: object) -> None:
        if not any(type(value) is type(choice) and value == choice for choice in choices):
            raise _unexpected(value, " or ".join(map(repr, choices)))

    return check


def _union(hints: tuple[Any, ...]) -> _Check:
    optional, checks = type(None) in hints, [_checker(hint) for hint in hints if hint is not type(None)]

    def check(value: object) -> None:
        faults = []
        if value is None and optional:
            return None
        for one in checks:
            try:
                return one(value)
            except Malformed as fault:
                faults.append(fault)
        # The form that it came nearest to.
        raise max(faults, key=lambda fault: (len(fault.path), fault.args[0] != _MISSING))

    return check


def _collection(check_whole: _Check, entries: Callable[[Any], Any], check_key: _Check, check_item: _Check) -> _Check:
    def check(value: object) -> None:
        check_whole(value)
        for key, item in entries(value):
            try:
                check_key(key)
                check_item(item)
            except Malformed as fault:
                fault.path.insert(0, key)
                raise

    return check


def _row(checks: list[_Check]) -> _Check:
    def check(value: object) -> None:
        if not isinstance(value, (list, tuple)) or len(value) != len(checks):
            raise _unexpected(value, f"a list of {len(checks)}")
        for check_item, item in zip(checks, value, strict=True):
            check_item(item)

    return check


def _record(record: Any) -> _Check:
    check_whole = _kind("an object", (dict,))
    fields = {name: _checker(hint) for name, hint in get_type_hints(record, include_extras=True).items()}

    def check(value: Any) -> None:
        check_whole(value)
        for name, check_field in fields.items():
            try:
                if name in value:
                    check_field(value[name])
                elif name in record.__required_keys__:
                    raise Malformed(_MISSING)
            except Malformed as fault:
                fault.path.insert(0, name)
                raise

    return check
