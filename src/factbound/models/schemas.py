"""Pydantic types as servers want them, and as a model can read them."""

import json
from typing import Any

from pydantic import BaseModel

JsonSchema = dict[str, Any]
_UNSUPPORTED = {"title", "default", "discriminator", "examples", "uniqueItems", "$defs"}


def strict_schema(schema: type[BaseModel]) -> JsonSchema:
    """Every key required and no other allowed, references inlined, and bounds kept for grammars."""
    whole = schema.model_json_schema()
    definitions = whole.get("$defs", {})
    recursive: set[str] = set()

    def convert(node: JsonSchema, inside: tuple[str, ...]) -> JsonSchema:
        if "$ref" in node:
            name = node["$ref"].rpartition("/")[2]
            if name in inside:
                recursive.add(name)
                return {"$ref": node["$ref"]}
            beside = {key: value for key, value in node.items() if key != "$ref"}
            return convert(definitions[name] | beside, (*inside, name))
        result = {key: value for key, value in node.items() if key not in _UNSUPPORTED}
        if "const" in result:
            result["enum"] = [result.pop("const")]
        if "oneOf" in result:
            result["anyOf"] = result.pop("oneOf")
        for key in ("anyOf", "prefixItems"):
            if key in result:
                result[key] = [convert(choice, inside) for choice in result[key]]
        for key in ("items", "additionalProperties"):
            if isinstance(result.get(key), dict):
                result[key] = convert(result[key], inside)
        if "properties" in result:
            fields = {name: convert(field, inside) for name, field in result["properties"].items()}
            result |= {"properties": fields, "required": list(fields), "additionalProperties": False}
        return result

    converted = convert(whole, ())
    if recursive:
        converted["$defs"] = {name: convert(definitions[name], tuple(definitions)) for name in definitions}
    return converted


def is_strict(node: object) -> bool:
    """Strict mode has no mappings with free keys, and no tuples."""
    if isinstance(node, dict):
        if "prefixItems" in node or (node.get("type") == "object" and "properties" not in node):
            return False
        return all(map(is_strict, node.values()))
    return not isinstance(node, list) or all(map(is_strict, node))


def outline(node: JsonSchema) -> str:
    """The shape of a reply in a fraction of its schema's tokens: {"claims": [string, ...]}."""
    if "enum" in node:
        return " | ".join(json.dumps(choice, ensure_ascii=False) for choice in node["enum"])
    if "anyOf" in node:
        return " | ".join(map(outline, node["anyOf"]))
    if "properties" in node:
        fields = (
            f'"{name}": {outline(field)}' + (f" ({field['description']})" if "description" in field else "")
            for name, field in node["properties"].items()
        )
        return f"{{{', '.join(fields)}}}"
    if "prefixItems" in node:
        return f"[{', '.join(map(outline, node['prefixItems']))}]"
    if "items" in node:
        bound = f" at most {node['maxItems']}" if "maxItems" in node else ""
        return f"[{outline(node['items'])}, ...{bound}]"
    if "minimum" in node and "maximum" in node:
        return f"{node['type']} from {node['minimum']} to {node['maximum']}"
    return str(node.get("type", "value"))
