"""Users' JMESPath expressions over a node's facts."""

from __future__ import annotations

import contextlib
import json
from functools import cache
from importlib.util import find_spec
from typing import Any

from ...module_utils._facts.collect import FACT_NAMES
from ...module_utils._facts.records import Facts
from .settings import SettingError, nearest

# AWX's stock environment may lack it, and runs without expectations must work there.
with contextlib.suppress(ImportError):
    import jmespath
    from jmespath.functions import Functions
    from jmespath.visitor import TreeInterpreter

LONGEST_EXPRESSION = 2000
# In these, only the first part is read from the facts themselves; the rest is read from its result.
_CHAINS = ("subexpression", "index_expression", "projection", "filter_projection", "value_projection", "pipe")


def expectations(setting: object) -> dict[str, str]:
    """Expressions by label, from a mapping, a list, or a text with one on each line."""
    items = setting.splitlines() if isinstance(setting, str) else setting
    pairs = items.items() if isinstance(items, dict) else [(i, i) for i in items] if isinstance(items, list) else None
    if pairs is None or not all(isinstance(expression, str) for label, expression in pairs):
        raise SettingError(f"gpufabric_expect must hold expressions, as text, not {setting!r}")
    return {label.strip(): _vetted(expression.strip()) for label, expression in pairs if expression.strip()}


def reads_python(expression: str) -> bool:
    return _has_field(jmespath.compile(expression).parsed, "python")


def _has_field(node: Any, name: str) -> bool:
    children = node["children"] if node["type"] != "slice" else ()
    return (node["type"] == "field" and node["value"] == name) or any(_has_field(child, name) for child in children)


def why_untrue(expression: str, facts: Facts) -> str | None:
    compiled = jmespath.compile(expression)
    try:
        result = compiled.search(facts)
    except (ValueError, TypeError) as error:
        return f"it cannot be evaluated: {str(error)[:200]}"
    if result is True:
        return None
    if compiled.parsed["type"] == "comparator":
        result = TreeInterpreter().visit(compiled.parsed["children"][0], facts)
    return f"found {json.dumps(result)[:200]}"


@cache
def _vetted(expression: str) -> str:
    if not find_spec("jmespath"):
        raise SettingError("gpufabric_expect needs the Python package jmespath on the controller")
    try:
        if len(expression) > LONGEST_EXPRESSION:
            raise ValueError(f"it is longer than {LONGEST_EXPRESSION} characters")
        _vet_names(jmespath.compile(expression).parsed, on_facts=True)
    except (ValueError, RecursionError) as error:
        hint = " Numbers go in backticks, as in `8`." if "NUMBER" in str(error) else ""
        reason = str(error).partition(", for expression")[0].partition("\n")[0].rstrip(":")
        raise SettingError(f"gpufabric_expect has the bad expression {expression[:200]}: {reason}.{hint}") from None
    return expression


def _vet_names(node: Any, on_facts: bool) -> None:
    """JMESPath itself gives null for a mistyped fact, and finds a mistyped function only when it gets there."""
    kind, name = node["type"], node.get("value")
    if kind == "field" and on_facts and name not in FACT_NAMES:
        raise ValueError(f"there is no fact {name} (text goes in single quotes): {nearest(name, FACT_NAMES)}")
    if kind == "function_expression":
        if name not in Functions.FUNCTION_TABLE:
            raise ValueError(f"there is no function {name}: {nearest(name, Functions.FUNCTION_TABLE)}")
        signature, given = Functions.FUNCTION_TABLE[name]["signature"], len(node["children"])
        if given < len(signature) or (given > len(signature) and not signature[-1].get("variadic")):
            raise ValueError(f"{name} takes {len(signature)} argument(s)")
    for index, child in enumerate(node["children"] if kind != "slice" else ()):
        _vet_names(child, on_facts and kind != "expref" and (index == 0 or kind not in _CHAINS))
