"""The parts of a JSON Schema, each with its references followed and its unions joined."""

import math
import re
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

Schema = Mapping[str, Any]

MAX_DEPTH = 8
MEMBER_NAMES = "x-enum-varnames"  # as OpenAPI's generators write them
_DESCRIBED = "x-options"  # where a union of constants is kept once it is joined
_WORD = re.compile(r"[^\W\d_]{3}|[^\x00-\x7f]")


@dataclass(frozen=True)
class Node:
    schema: Schema
    nullable: bool
    description: str | None
    """Of the field itself."""
    type_descriptions: tuple[str, ...]
    """Of the class that it refers to, which other fields may share."""

    @classmethod
    def of(cls, schema: Any, root: Schema, depth: int = 0) -> "Node":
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
        nodes = [cls.of(branch, root, depth + 1) for branch in branches]
        real = [node for node in nodes if node.schema.get("type") != "null"]
        is_null = own.get("type") == "null" or None in own.get("enum", ()) or own.get("nullable", False)
        joined = _joined([node.schema for node in real]) if real else {}
        inherited = real[0].descriptions if len(real) == 1 else ()
        return cls(
            {**joined, **own}, is_null or any(node.nullable for node in nodes), own.get("description"), inherited
        )

    @property
    def descriptions(self) -> tuple[str, ...]:
        return tuple(dict.fromkeys(filter(None, (self.description, *self.type_descriptions))))

    @property
    def options(self) -> dict[Any, str | None]:
        """The values that it allows, each with its description, if it lists them."""
        return _options(self.schema)

    @property
    def option_words(self) -> list[str] | None:
        """An enum's names, if its values are only numbers or codes."""
        names = self.schema.get(MEMBER_NAMES)
        if not names or all(isinstance(value, str) and _WORD.search(value) for value in self.options):
            return None
        named = dict(zip(self.schema["enum"], names, strict=False))
        words = [in_words(str(named.get(value, value))) for value in self.options]
        return None if words == [str(value).lower() for value in self.options] else words

    @property
    def whole_numbers(self) -> range:
        """Those that its bounds allow. Without both bounds there are none."""
        schema = self.schema
        low = max(schema.get("minimum", -math.inf), schema.get("exclusiveMinimum", -math.inf) + 1)
        high = min(schema.get("maximum", math.inf), schema.get("exclusiveMaximum", math.inf) - 1)
        if math.isinf(high - low) or "multipleOf" in schema:
            return range(0)
        return range(math.ceil(low), math.floor(high) + 1)

    def bound_passed(self, number: float) -> str | None:
        """The bound that a number breaks, in words."""
        schema = self.schema
        low, high = schema.get("minimum", -math.inf), schema.get("maximum", math.inf)
        above, below = schema.get("exclusiveMinimum", -math.inf), schema.get("exclusiveMaximum", math.inf)
        # OpenAPI 3.0 has flags in their place, which make the other two exclusive.
        above = (low if above else -math.inf) if isinstance(above, bool) else above
        below = (high if below else math.inf) if isinstance(below, bool) else below
        broken = {f"at least {low}": number < low, f"at most {high}": number > high}
        broken |= {f"above {above}": number <= above, f"below {below}": number >= below}
        return next((f"it must be {bound}" for bound in broken if broken[bound]), None)


def in_words(name: str) -> str:
    """due_date and dueDate are "due date"."""
    return " ".join(re.sub(r"(?<=[a-z])(?=[A-Z])|[_-]+", " ", name).lower().split())


def _referred(reference: str, root: Any) -> Any:
    start, *keys = str(reference).split("/")
    for key in keys:
        root = root.get(key.replace("~1", "/").replace("~0", "~")) if isinstance(root, Mapping) else None
    if start != "#" or root is None:
        raise ValueError(f"its reference {reference!r} is not within the schema")
    return root


def _joined(branches: list[Schema]) -> Schema:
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
