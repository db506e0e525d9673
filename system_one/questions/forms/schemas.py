"""A question for each field of a JSON Schema, or of a class that Pydantic can describe with one."""

import math
import re
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from functools import lru_cache
from typing import Any

Schema = Mapping[str, Any]

OVERRIDES = "x-question"
SCORED_LEVELS = 10
ESTIMATED_VALUES = 128  # an estimate's grid holds no more, and would round the others
MAX_DEPTH = 8
MAX_FIELDS = 1024
NO_QUESTION = ("date-time", "time", "duration")
_DESCRIBED = "x-options"  # where a union of constants is kept once it is joined


@dataclass(frozen=True)
class Field:
    path: tuple[str, ...]
    """Its key, after those of the objects around it."""
    question: dict[str, Any]
    nullable: bool
    optional_parents: tuple[tuple[str, ...], ...] = ()
    """The paths of the objects around it that may be null."""

    @property
    def name(self) -> str:
        return ".".join(self.path)


def is_schema(value: Any) -> bool:
    """A question may be named "properties" or "type" too, but its own type is text, where a field's schema is not."""
    if not isinstance(value, Mapping):
        return False
    fields = value.get("properties")
    has_fields = isinstance(fields, Mapping) and not isinstance(fields.get("type"), str)
    return has_fields or value.get("type") == "object" or "$ref" in value


@lru_cache(64)
def validator_of(kind: type) -> Any:
    try:
        from pydantic import PydanticUserError, TypeAdapter
    except ImportError as error:
        raise ImportError("Questions from a class need the schemas extra: pip install 'hf-sedd[schemas]'") from error
    try:
        (validator := TypeAdapter[Any](kind)).json_schema()
        return validator
    except PydanticUserError as error:
        raise ValueError(f"{kind.__name__} has no schema: {error.message.splitlines()[0]}") from None


def schema_of(given: Any) -> Schema:
    return _class_schema(given) if isinstance(given, type) else given


def schema_questions(schema: Schema) -> dict[str, Any]:
    return {field.name: field.question for field in schema_fields(schema)}


def schema_fields(schema: Schema) -> list[Field]:
    """A nested object's fields are named with dots, as in "address.city"."""
    fields: dict[str, Field] = {}
    for field in _fields(schema, schema, (), ()):
        if fields.setdefault(field.name, field) is not field:
            raise ValueError(f"The schema has two fields named {field.name!r}.")
        if len(fields) > MAX_FIELDS:
            raise ValueError(f"The schema has more than {MAX_FIELDS:,} fields.")
    return list(fields.values())


@lru_cache(64)
def _class_schema(kind: type) -> Schema:
    return validator_of(kind).json_schema(by_alias=False)


def _fields(given: Any, root: Schema, path: tuple[str, ...], parents: tuple[tuple[str, ...], ...]) -> Iterator[Field]:
    try:
        schema, nullable = _resolved(given, root)
        if len(path) > MAX_DEPTH:
            raise ValueError(f"it is nested more than {MAX_DEPTH} deep, or within itself")
        if not (members := schema.get("properties")):
            if not path:
                raise ValueError("it must be an object with at least one property")
            yield Field(path, _question(schema, root, path), nullable, parents)
            return
        members = dict(members)
    except (ValueError, TypeError) as error:
        what = f"field {'.'.join(path)!r}" if path else "schema"
        raise ValueError(f"The {what} cannot be asked for: {error}.") from None
    for key, member in members.items():
        yield from _fields(member, root, (*path, key), (*parents, path) if nullable else parents)


def _resolved(schema: Any, root: Schema, depth: int = 0) -> tuple[dict[str, Any], bool]:
    """With its reference followed and its union joined, and whether it allows null."""
    if not isinstance(schema, Mapping) or depth > MAX_DEPTH:
        raise ValueError("it has no type")
    own = {key: value for key, value in schema.items() if key not in ("$ref", "allOf", "anyOf", "oneOf")}
    if isinstance(own.get("type"), list):
        branches = [{"type": kind} for kind in own.pop("type")]
    elif "$ref" in schema:
        branches = [_referred(schema["$ref"], root)]
    elif len(schema.get("allOf", ())) > 1:
        raise ValueError("'allOf' may hold only one schema")
    else:
        branches = schema.get("anyOf") or schema.get("oneOf") or schema.get("allOf") or []
    resolved = [_resolved(branch, root, depth + 1) for branch in branches]
    real = [branch for branch, _ in resolved if branch.get("type") != "null"]
    is_null = own.get("type") == "null" or None in own.get("enum", ()) or own.get("nullable", False)
    return (_joined(real) if real else {}) | own, is_null or any(nullable for _, nullable in resolved)


def _referred(reference: str, root: Any) -> Any:
    start, *keys = str(reference).split("/")
    for key in keys:
        root = root.get(key.replace("~1", "/").replace("~0", "~")) if isinstance(root, Mapping) else None
    if start != "#" or root is None:
        raise ValueError(f"its reference {reference!r} is not within the schema")
    return root


def _joined(branches: list[dict[str, Any]]) -> dict[str, Any]:
    if len(branches) == 1:
        return branches[0]
    if all(map(_options, branches)):
        return {_DESCRIBED: {name: text for branch in branches for name, text in _options(branch, True).items()}}
    kinds = [branch.get("type") for branch in branches]
    if set(kinds) == {"integer", "number"} or kinds == ["number", "string"]:  # the latter is Pydantic's Decimal
        return {"type": "number"}
    raise ValueError("it may have several types. Give it one")


def _options(schema: Schema, described: bool = False) -> dict[Any, str | None]:
    if "const" in schema:
        return {schema["const"]: schema.get("description") if described else None}
    return schema.get(_DESCRIBED) or {value: None for value in schema.get("enum", ()) if value is not None}


def _question(schema: Schema, root: Schema, path: tuple[str, ...]) -> dict[str, Any]:
    overrides = dict(schema.get(OVERRIDES, {}))
    if "type" in overrides:
        question = {}
    elif schema.get("type") == "array":
        question = _single(_resolved(schema.get("items"), root)[0], listed=True) | {"multiple": True}
    else:
        question = _single(schema, listed=False)
    instructions = schema.get("description") or _asking_for(path, question | overrides)
    return question | {"instructions": instructions} | overrides


def _single(schema: Schema, listed: bool) -> dict[str, Any]:
    if options := _options(schema):
        return {"type": "choice", "criteria": options}
    match schema.get("type"), schema.get("format"):
        case "boolean", _ if not listed:
            return {"type": "noul"}
        case "integer", _ if not listed and 2 <= len(values := _whole_numbers(schema)) <= ESTIMATED_VALUES:
            if len(values) <= SCORED_LEVELS:
                return {"type": "score", "criteria": list(values)}
            return {"type": "number", "range": [values[0], values[-1]], "step": 1}
        case "integer" | "number", _:
            return {"type": "number"}
        case "string", "date":
            return {"type": "date"}
        case "string", form if form not in NO_QUESTION:
            return {"type": "text"}
        case kind, form:
            what = f"{'a list of ' * listed}{form or kind or 'any type'}"
    raise ValueError(
        f"no question gives {what}. Use a boolean, options, a number, a date or text, or a list of any but the first"
    )


def _whole_numbers(schema: Schema) -> range:
    """Those that its bounds allow, up to one more than can be estimated. Without both bounds there are none."""
    low = max(schema.get("minimum", -math.inf), schema.get("exclusiveMinimum", -math.inf) + 1)
    high = min(schema.get("maximum", math.inf), schema.get("exclusiveMaximum", math.inf) - 1)
    if math.isinf(high - low) or "multipleOf" in schema:
        return range(0)
    return range(math.ceil(low), math.floor(high) + 1)[: ESTIMATED_VALUES + 1]


def _asking_for(path: tuple[str, ...], question: Schema) -> str:
    words = " ".join(re.sub(r"(?<=[a-z])(?=[A-Z])|[_-]+", " ", " ".join(path)).lower().split())
    if question["type"] == "noul":
        return f"{words.capitalize()}?"
    return f"What {'are' if question.get('multiple') else 'is'} the {words}?"
