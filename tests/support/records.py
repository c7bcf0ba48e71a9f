"""Whole records from the few fields that a test states."""

import copy
import types
from functools import cache
from typing import Annotated, Literal, Union, get_args, get_origin, get_type_hints, is_typeddict

from ansible_collections.gpufabric.stack.plugins.module_utils._facts import records as facts

# For fields that have no blank value, or whose blank would mislead.
DEFAULTS = {
    facts.Toolkit: {"home": "/usr/local/cuda", "source": "folder"},
    facts.Port: {"port": 1},
}


@cache
def _fields(record):
    return get_type_hints(record, include_extras=True)


def _alternatives(hint):
    return get_args(hint) if get_origin(hint) in (Union, types.UnionType) else (hint,)


def _blank(hint):
    if type(None) in _alternatives(hint) or hint is object:
        return None
    hint = _alternatives(hint)[0]
    if get_origin(hint) is Literal:
        return get_args(hint)[0]
    return "" if get_origin(hint) is Annotated else hint()


def completed(hint, value):
    """A copy of value in which each record has the keys that it lacked: null where that may be, else empty."""
    for one in _alternatives(hint):
        if isinstance(value, list) and get_origin(one) is list:
            return [completed(get_args(one)[0], item) for item in value]
        if isinstance(value, dict) and get_origin(one) is dict:
            return {key: completed(get_args(one)[1], item) for key, item in value.items()}
    records = list(filter(is_typeddict, _alternatives(hint)))
    if not isinstance(value, dict) or not records:
        return copy.deepcopy(value)
    record = max(records, key=lambda record: len(value.keys() & _fields(record).keys()))
    fields = _fields(record)
    blanks = {name: _blank(field) for name, field in fields.items() if name in record.__required_keys__}
    whole = {**blanks, **DEFAULTS.get(record, {}), **value}
    return {name: completed(fields.get(name, object), item) for name, item in whole.items()}
