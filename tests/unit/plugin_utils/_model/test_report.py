"""The report's types and its published schema say the same."""

import json
import types
from pathlib import Path
from typing import Annotated, Literal, Union, get_args, get_origin, get_type_hints, is_typeddict

from ansible_collections.gpufabric.stack.plugins.plugin_utils._model.report import Report

SCHEMA = json.loads((Path(__file__).parents[4] / "docs/report.schema.json").read_text())
SCALARS = {str: "string", int: "integer", float: "number", bool: "boolean", type(None): "null"}
LEFT_OPEN = ("facts", "peer_access", "mesh_logins")  # the schema passes on what a node sent


def shape_of_type(hint):
    origin, parts = get_origin(hint), get_args(hint)
    if origin is Annotated:
        return shape_of_type(parts[0])
    if origin in (Union, types.UnionType):
        return {kind: shape for part in parts for kind, shape in shape_of_type(part).items()}
    if origin is Literal:
        return {"choice": parts}
    if origin is list:
        return {"array": shape_of_type(parts[0])}
    if origin is dict:
        return {"map": [shape_of_type(part) for part in parts]}
    if is_typeddict(hint):
        fields = {key: {} if key in LEFT_OPEN else shape_of_type(part) for key, part in get_type_hints(hint).items()}
        return {"object": (fields, set(hint.__required_keys__))}
    return {SCALARS[hint]: None}


def shape_of_schema(schema):
    if "$ref" in schema:
        base = SCHEMA["$defs"][schema["$ref"].rpartition("/")[2]]
        if "properties" not in schema:
            return shape_of_schema(base)
        added = {"properties": base["properties"] | schema["properties"]}
        return shape_of_schema({**base, **added, "required": base["required"] + schema["required"]})
    if "const" in schema or "enum" in schema:
        return {"choice": tuple(schema.get("enum") or [schema["const"]])}
    kinds = schema.get("type", [])
    shape = dict.fromkeys([kinds] if isinstance(kinds, str) else kinds)
    if "items" in schema:
        shape["array"] = shape_of_schema(schema["items"])
    if "properties" in schema:
        fields = {key: shape_of_schema(part) for key, part in schema["properties"].items()}
        shape["object"] = (fields, set(schema["required"]))
    if "additionalProperties" in schema:
        keys = schema.get("propertyNames", {"type": "string"})
        shape = {"map": [shape_of_schema(keys), shape_of_schema(schema["additionalProperties"])]}
    return shape


def test_the_types_and_the_schema_have_the_same_keys_choices_and_nulls():
    assert shape_of_type(Report) == shape_of_schema(SCHEMA)
