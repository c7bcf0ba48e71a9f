"""Read from the source which findings' ids it can give.

An id counts where it is given to Finding, or to a function or class that passes it on to Finding; where it looks up
an entry of the catalogue; where it is assigned to `finding_id` or is a value of a table named `..._IDS`; and where it
stands before a severity in a tuple, or beside one in a dict.
"""

import ast
from collections import defaultdict

SEVERITIES = ("error", "warning", "info")
# What each f-string that makes an id can become. One that is not here fails the test.
PATTERNS = {
    "driver_{}": ("no_library", "mismatch", "not_loaded", "stub", "hung", "crashed", "other"),
    "{}_too_old": ("cuda", "torch", "python", "kernel"),
}


def given_ids(sources):
    """For each id, what gives it: the name of the function or class that is called, or `table`."""
    scopes = [scope for source in sources for scope in _scopes(ast.parse(source))]
    makers, before = {"Finding": (0, "id"), "FindingRecord": (0, "id")}, None
    while makers != before:
        before, found = dict(makers), defaultdict(set)
        for name, parameters, nodes in scopes:
            for maker, expression in (site for node in nodes for site in _sites(node, makers)):
                if isinstance(expression, ast.Name) and expression.id in parameters:
                    makers[name] = parameters.index(expression.id), expression.id
                for finding_id in _values(expression, nodes):
                    found[finding_id].add(maker)
    return dict(found)


def _scopes(tree):
    """The name under which each function is called, its parameters, and all that is in it. Then the whole file."""
    nodes = list(ast.walk(tree))
    classes = {method: node.name for node in nodes if isinstance(node, ast.ClassDef) for method in node.body}
    for node in nodes:
        if isinstance(node, ast.FunctionDef):
            parameters = [argument.arg for argument in node.args.args if argument.arg not in ("self", "cls")]
            yield classes[node] if node.name == "__init__" else node.name, parameters, list(ast.walk(node))
    outside = (node for node in tree.body if not isinstance(node, ast.FunctionDef))
    yield "", [], [inner for node in outside for inner in ast.walk(node)]


def _name(node):
    return getattr(node, "id", None) or getattr(node, "attr", "")


def _sites(node, makers):
    if isinstance(node, ast.Call) and (maker := _name(node.func)) in makers:
        position, keyword = makers[maker]
        named = [given.value for given in node.keywords if given.arg == keyword]
        yield from ((maker, argument) for argument in [*node.args[position : position + 1], *named])
    elif isinstance(node, ast.Subscript) and _name(node.value) in ("CATALOGUE", "ENTRIES"):
        yield "table", node.slice
    elif isinstance(node, (ast.Assign, ast.AnnAssign)):
        target = _name(node.targets[0] if isinstance(node, ast.Assign) else node.target)
        if target == "finding_id" or target.endswith("_IDS"):
            yield from (("table", value) for value in getattr(node.value, "values", [node.value]))
    elif isinstance(node, ast.Tuple) and len(node.elts) > 2 and _is_severity(node.elts[1]):
        if not _is_severity(node.elts[0]):
            yield "table", node.elts[0]
    elif isinstance(node, ast.Dict):
        fields = {getattr(key, "value", None): value for key, value in zip(node.keys, node.values, strict=True)}
        if {"id", "severity", "summary"} <= set(fields):
            yield "table", fields["id"]


def _is_severity(node):
    return _name(node) == "severity" or (isinstance(node, ast.Constant) and node.value in SEVERITIES)


def _values(node, scope):
    if isinstance(node, ast.Constant) and isinstance(node.value, str):
        return [node.value]
    if isinstance(node, ast.JoinedStr):
        pattern = "".join(part.value if isinstance(part, ast.Constant) else "{}" for part in node.values)
        return [pattern.format(word) for word in PATTERNS[pattern]] if pattern in PATTERNS else [pattern]
    parts = []
    if isinstance(node, ast.IfExp):
        parts = [node.body, node.orelse]
    elif isinstance(node, ast.BoolOp):
        parts = node.values
    elif isinstance(node, ast.Call) and _name(node.func) == "get":
        parts = node.args[1:]
    elif isinstance(node, ast.Name):
        parts = [one.value for one in scope if isinstance(one, ast.Assign) and _name(one.targets[0]) == node.id]
    return [value for part in parts for value in _values(part, ())]
