"""Structured replies: schemas as servers want them, and JSON found, completed and validated."""

import json
import re
from collections.abc import Iterator
from functools import lru_cache
from typing import Any

from pydantic import BaseModel, ValidationError
from pydantic_core import from_json

from factbound.core.errors import ReplyError
from factbound.models.messages import Reply, Schema

JsonSchema = dict[str, Any]
_UNSUPPORTED = {"title", "default", "discriminator", "examples", "uniqueItems", "$defs"}


@lru_cache(maxsize=128)  # so callers must not change what it gives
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
    """Whether strict mode takes a schema: it has no mappings with free keys, and no tuples."""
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


MOST_CANDIDATES = 64
_THINK_OPEN = re.compile(r"<think(?:ing)?>", re.IGNORECASE)
_THINK_CLOSE = re.compile(r"</think(?:ing)?>", re.IGNORECASE)
_OBJECT_START = re.compile(r'\{\s*["}]')
_LIST_START = re.compile(r"\s*(?:```\w*\s*)?(?=\[)")
_JSON_TOKEN = re.compile(r'"(?:[^"\\]++|\\.)*+"?|[\[\]{},]', re.DOTALL)
_SURROGATE = re.compile(r"[\ud800-\udfff]")


def split_thought(content: str) -> tuple[str, str]:
    """The thinking and the rest. Either tag may be missing."""
    content = _SURROGATE.sub("\ufffd", content).strip()
    if _OBJECT_START.match(content) and _parse(content) is not None:
        return "", content  # a tag inside a JSON string is quoted text
    *thoughts, rest = _THINK_CLOSE.split(content)
    text, *unclosed = _THINK_OPEN.split(rest)
    return _THINK_OPEN.sub("", "\n".join(thoughts + unclosed)).strip(), text.strip()


def read_text(reply: Reply) -> Reply:
    if not reply.text and not reply.tool_calls:
        raise ReplyError("the reply was empty")
    return reply


def read_structured(reply: Reply, schema: type[Schema]) -> Schema:
    """The last object that fits the schema; of a cut-off object, the items that were finished."""
    text = reply.text or next((call.arguments for call in reply.tool_calls), "")
    candidates = list(_candidates(text, schema))[::-1]
    if not text and not reply.cut_off:
        # After an unclosed think tag, only what the model ended with can be its answer.
        ending = reply.thought.rstrip("` \n")
        candidates = [candidate for candidate in _candidates(ending, schema) if ending.endswith(candidate)]
    problem = ""
    for candidate in candidates:
        for value in [whole] if (whole := _parse(candidate)) is not None else _finished_parts(candidate):
            try:
                return _validate(value, schema)
            except ReplyError as error:
                problem = problem or str(error)
    if reply.cut_off:
        raise ReplyError("the reply was too long and was cut off")
    raise ReplyError(problem or "the reply held no valid JSON object")


def _candidates(text: str, schema: type[BaseModel]) -> Iterator[str]:
    """Each outermost stretch of the text that starts like JSON."""
    position = 0
    if len(schema.model_fields) == 1 and (bare_list := _LIST_START.match(text)):
        position = _scan(text, bare_list.end())[0]
        yield text[bare_list.end() : position]
    for _ in range(MOST_CANDIDATES):
        if not (start := _OBJECT_START.search(text, position)):
            return
        position = _scan(text, start.start())[0]
        yield text[start.start() : position]


def _scan(text: str, start: int) -> tuple[int, list[int]]:
    """Where the value ends and, if it never does, where the last whole item of each open list does."""
    brackets: list[str] = []
    item_ends: list[int] = []
    for token in _JSON_TOKEN.finditer(text, start):
        symbol = token.group()
        if symbol in ("{", "["):
            brackets.append(symbol)
            item_ends.append(0)
            continue
        if symbol in ("}", "]"):
            del brackets[-1], item_ends[-1]
            if not brackets:
                return token.end(), []
        # A list of plain values inside an item, such as its citations, is whole or nothing.
        if brackets[-1] == "[" and (symbol in ("}", "]") or (symbol == "," and len(brackets) <= 2)):
            item_ends[-1] = token.start() if symbol == "," else token.end()
        elif len(brackets) == 1 and symbol == "]":
            item_ends[-1] = token.end()
    return len(text), [end for end in item_ends if end]


def _finished_parts(candidate: str) -> Iterator[object]:
    for end in reversed(_scan(candidate, 0)[1][-MOST_CANDIDATES:]):
        try:
            yield from_json(candidate[:end], allow_partial=True)
        except ValueError:
            continue


def _parse(text: str) -> object:
    try:
        return json.loads(text, strict=False)
    except (ValueError, RecursionError):
        return None


def _validate(value: Any, schema: type[Schema]) -> Schema:
    keys = [field.alias or name for name, field in schema.model_fields.items()]
    if isinstance(value, list):
        value = {keys[0]: value}
    elif value and value.keys().isdisjoint(keys):
        raise ReplyError(f"the object has none of the keys {', '.join(keys)}")
    while True:
        try:
            return schema.model_validate_json(_SURROGATE.sub("\ufffd", json.dumps(value, ensure_ascii=False)))
        except ValidationError as error:
            problems = error.errors()
        if not any(_trim(value, problem) for problem in problems if problem["type"] == "too_long"):
            described = (
                f"{'.'.join(map(str, problem['loc']))}: {problem['msg']}" for problem in problems[:3]
            )
            raise ReplyError("; ".join(described))


def _trim(value: Any, problem: Any) -> bool:
    """Does to a list that is too long what a server's grammar would have done."""
    for step in problem["loc"]:
        if isinstance(value, list) and isinstance(step, int):
            value = value[step]
        elif isinstance(value, dict):
            value = value.get(step, value)  # a step that is no key names the member of a union
    most = problem["ctx"]["max_length"]
    if not isinstance(value, list) or len(value) <= most:
        return False
    del value[most:]
    return True
