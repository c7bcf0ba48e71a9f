"""Like nodes have nearly the same records, so the controller keeps what they have in common only once.

Such a record must not be changed in place afterwards: that would change it for the other nodes too.
"""

from __future__ import annotations

import marshal
from itertools import chain, repeat
from typing import Any, TypeVar

_Value = TypeVar("_Value")


class Alike:
    def __init__(self) -> None:
        self._last: dict[str, object] = {}

    def shared(self, kind: str, value: _Value) -> _Value:
        """An exact copy of the value, made of the parts of the last one of its kind wherever they are the same."""
        try:
            self._last[kind] = value = _made_of(self._last.get(kind), value)
        except RecursionError:  # a node may nest its answer as deeply as JSON can be read
            self._last.pop(kind, None)
        return value

    def share_fields(self, kind: str, record: object) -> None:
        """The same for the attributes of an object."""
        for name, value in vars(record).items():
            setattr(record, name, self.shared(f"{kind}.{name}", value))


def _made_of(model: Any, value: Any) -> Any:
    kind = type(value)  # exactly: a subclass, such as Ansible's tagged text, must stay what it is
    if model is value or model.__class__ is not kind:
        return value
    if model == value and (kind is str or _is_spelled_alike(model, value)):
        return model
    if kind is dict:
        keys = {key: key for key in model if key.__class__ is str}
        return {keys.get(key, key): _made_of(model.get(key), part) for key, part in value.items()}
    if kind is list:
        return list(map(_made_of, chain(model, repeat(None)), value))
    return value


def _is_spelled_alike(model: Any, value: Any) -> bool:
    """Equality alone would take True for 1, and ignore the order of keys."""
    try:  # several times quicker than repr; the later formats also tell which parts are shared
        return marshal.dumps(model, 2) == marshal.dumps(value, 2)
    except ValueError:  # it has objects of our own
        return repr(model) == repr(value)
