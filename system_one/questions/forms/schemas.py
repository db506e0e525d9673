"""A question for each field of a JSON Schema, or of a class that Pydantic can describe with one."""

from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import lru_cache
from typing import Any

from system_one.questions.forms.nodes import MAX_DEPTH, MEMBER_NAMES, Node, Schema
from system_one.questions.forms.phrasing import Step, as_written, spelt_out

OVERRIDES = "x-question"
SCORED_LEVELS = 10
MAX_FIELDS = 1024
NO_QUESTION = ("date-time", "time", "duration")


@dataclass(frozen=True)
class Field:
    steps: tuple[Step, ...]
    """Its key, after those of the objects around it."""
    question: dict[str, Any]
    members: tuple["Field", ...] = ()
    """Those of each record, if it is a list of objects."""
    item: Node | None = None
    """What it holds, if it is a list."""

    @property
    def path(self) -> tuple[str, ...]:
        return tuple(step.key for step in self.steps)

    @property
    def name(self) -> str:
        return ".".join(self.path)

    @property
    def node(self) -> Node:
        return self.steps[-1].node

    @property
    def optional_parents(self) -> list[tuple[str, ...]]:
        """The paths of the objects around it that may be null."""
        return [self.path[:depth] for depth, step in enumerate(self.steps[:-1], 1) if step.node.nullable]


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
    """A nested object's fields are named with dots, as in "address.city". No two are asked in the same words."""
    try:
        members = Node.of(schema, schema).schema.get("properties")
        if not isinstance(members, Mapping) or not members:
            raise ValueError("it must be an object with at least one property")
    except ValueError as error:
        raise ValueError(f"The schema cannot be asked for: {error}.") from None
    fields: dict[str, Field] = {}
    for field in _fields(members, schema, (), None):
        if fields.setdefault(field.name, field) is not field:
            raise ValueError(f"The schema has two fields named {field.name!r}.")
        if len(fields) > MAX_FIELDS:
            raise ValueError(f"The schema has more than {MAX_FIELDS:,} fields.")
    uses = Counter(map(repr, (field.question for field in fields.values())))
    return [_told_apart(field) if uses[repr(field.question)] > 1 else field for field in fields.values()]


@lru_cache(64)
def _class_schema(kind: type) -> Schema:
    validator = validator_of(kind)
    from pydantic.json_schema import GenerateJsonSchema

    class WithMemberNames(GenerateJsonSchema):
        def enum_schema(self, schema: Any) -> dict[str, Any]:
            return super().enum_schema(schema) | {MEMBER_NAMES: [member.name for member in schema["members"]]}

    return validator.json_schema(by_alias=False, schema_generator=WithMemberNames)


def _fields(members: Schema, root: Schema, around: tuple[Step, ...], record: Sequence[Step] | None) -> Iterator[Field]:
    """`record` is the path of the list that holds these members, and then its item."""
    for key, member in members.items():
        try:
            steps = (*around, Step(key, Node.of(member, root)))
            if len(steps) > MAX_DEPTH:
                raise ValueError(f"it is nested more than {MAX_DEPTH} deep, or within itself")
            inner = dict(steps[-1].node.schema.get("properties") or {})
            field = None if inner else _field(steps, root, record)
        except _Unaskable:
            raise
        except (ValueError, TypeError) as error:
            name = ".".join([*(step.key for step in (*(record or ())[:-1], *around)), key])
            raise _Unaskable(f"The field {name!r} cannot be asked for: {error}.") from None
        yield from [field] if field else _fields(inner, root, steps, record)


class _Unaskable(ValueError):
    pass


def _field(steps: tuple[Step, ...], root: Schema, record: Sequence[Step] | None) -> Field:
    node, members, item = steps[-1].node, tuple[Field, ...](), None
    overrides, question = dict(node.schema.get(OVERRIDES, {})), dict[str, Any]()
    if "type" not in overrides and node.schema.get("type") != "array":
        question = _single(node, any(step.node.nullable for step in steps), is_counted=record is not None)
    elif "type" not in overrides:
        item = Node.of(node.schema.get("items"), root)
        if not item.schema.get("properties"):
            question = _listed(item)
        elif record:
            raise ValueError("it is a list of objects within another")
        else:
            named = Step(item.schema.get("title", "item"), item)
            members = tuple(_fields(item.schema["properties"], root, (), (*steps, named)))
            question = _records(members, item)
    field = Field(steps, question | overrides, members, item)
    path = (record[-1], *steps) if record else steps
    instructions = as_written(path) or spelt_out(path, _asks(field))
    return replace(field, question=question | {"instructions": instructions} | overrides)


def _told_apart(field: Field) -> Field:
    if "instructions" in field.node.schema.get(OVERRIDES, {}):
        return field
    return replace(field, question=field.question | {"instructions": spelt_out(field.steps, _asks(field))})


def _asks(field: Field) -> str:
    if field.question["type"] == "noul" or field.node.schema.get("type") == "boolean":
        return "whether"
    return "are" if field.question.get("multiple") or field.members else "is"


def _records(members: Sequence[Field], item: Node) -> dict[str, Any]:
    def is_required(field: Field) -> bool:
        holders = (item, *(step.node for step in field.steps))
        steps = zip(holders, field.steps, strict=False)
        return all(step.key in holder.schema.get("required", ()) and not step.node.nullable for holder, step in steps)

    return {
        "type": "records",
        "fields": {each.name: each.question for each in members},
        "required": [each.name for each in members if is_required(each)],
    }


def _listed(item: Node) -> dict[str, Any]:
    question = _choice(item) if item.options else _quoted(item)
    if not question:
        raise ValueError(_no_question(f"a list of {_type_name(item)}"))
    return question | {"multiple": True}


def _single(node: Node, may_be_none: bool, is_counted: bool) -> dict[str, Any]:
    """A required whole number with a few values is a rating, unless it `is_counted`, as in a record."""
    optional = {"optional": True} if may_be_none else {}
    kind = node.schema.get("type")
    if node.options:
        return _choice(node) | optional
    if kind == "boolean":
        if node.nullable:
            return {"type": "choice", "criteria": [True, False], "words": ["yes", "no"]} | optional
        return {"type": "noul"}
    if kind == "integer" and is_counted:
        return {"type": "number", "integer": True}
    levels = node.whole_numbers[: SCORED_LEVELS + 1]
    if kind == "integer" and 2 <= len(levels) <= SCORED_LEVELS:
        return {"type": "choice" if may_be_none else "score", "criteria": list(levels)} | optional
    question = _quoted(node)
    if not question:
        raise ValueError(_no_question(_type_name(node)))
    return question


def _choice(node: Node) -> dict[str, Any]:
    words = node.option_words
    return {"type": "choice", "criteria": node.options} | ({"words": words} if words else {})


def _quoted(node: Node) -> dict[str, Any] | None:
    match node.schema.get("type"), node.schema.get("format"):
        case "integer" | "number", _:
            return {"type": "number"}
        case "string", "date":
            return {"type": "date"}
        case "string", form if form not in NO_QUESTION:
            return {"type": "text"}
    return None


def _type_name(node: Node) -> str:
    return node.schema.get("format") or node.schema.get("type") or "any type"


def _no_question(what: str) -> str:
    return (
        f"no question gives {what}. Use a boolean, options, a number, a date, text or an object of these, or a list of "
        "any but the first"
    )
