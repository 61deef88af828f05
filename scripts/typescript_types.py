"""Turns the JSON schemas of our own requests into TypeScript declarations, for generate.py.

It knows only the shapes that pydantic makes of our models, and refuses others. A converter from npm would make the
linters depend on Node.js.
"""

import json
from typing import Any

_PLAIN_TYPES = {"integer": "number", "number": "number", "string": "string", "boolean": "boolean", "object": "object"}


def declarations(definitions: dict[str, Any]) -> str:
    """Returns an exported interface for each of a schema's `$defs`."""
    return "\n".join(_interface(name, schema) for name, schema in definitions.items() if schema["properties"])


def _interface(name: str, schema: dict[str, Any]) -> str:
    lines = [*_comment(schema), f"export interface {name} {{"]
    for key, field in schema["properties"].items():
        optional = "" if key in schema.get("required", []) else "?"
        lines += [f"  {line}" for line in _comment(field)]
        lines.append(f"  {key}{optional}: {_type(field)};")
    return "\n".join([*lines, "}\n"])


def _comment(schema: dict[str, Any]) -> list[str]:
    if "description" not in schema:
        return []
    return [f"/** {' '.join(schema['description'].split())} */"]


def _type(schema: dict[str, Any]) -> str:
    if "$ref" in schema:
        return str(schema["$ref"]).rpartition("/")[2]
    if "anyOf" in schema:  # The adapter leaves out a field that is None, so null never arrives.
        return " | ".join(_type(part) for part in schema["anyOf"] if part.get("type") != "null")
    if "enum" in schema:
        return " | ".join(json.dumps(choice) for choice in schema["enum"])
    if "const" in schema:
        return json.dumps(schema["const"])
    if schema.get("type") == "array":
        return _array(schema)
    if schema.get("type") in _PLAIN_TYPES:
        return _PLAIN_TYPES[schema["type"]]
    raise ValueError(f"scripts/typescript_types.py has no TypeScript type for {schema}.")


def _array(schema: dict[str, Any]) -> str:
    if "prefixItems" in schema:
        return f"[{', '.join(_type(item) for item in schema['prefixItems'])}]"
    item = _type(schema["items"])
    return f"({item})[]" if " | " in item else f"{item}[]"
