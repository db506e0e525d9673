"""What a file holds, and what a row of it is: a text, a prompt with its completion, or a chat."""

import re
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from itertools import islice
from typing import Any

from hf_sedd.chats import Chat, is_excluded, read_chat
from hub_audit.common.records.data_file import DataFile, column_name, format_suffix
from hub_audit.common.records.formats import FORMATS, OTHER_FORMATS, naming, read_records
from hub_audit.common.records.json_rows import json_records, parsed

MARKUP = {".html", ".xml", ".yaml", ".yml"}  # no formats of rows, but text all the same
HEADERS = ({"text"}, {"prompt", "completion"}, {"messages"}, {"conversations"})
WANTED = "a 'text' column, a 'prompt' and a 'completion', or 'messages'"
JSON_OPENING = re.compile(r'\s*(\[\s*)?\{\s*"')
FIRST_LINE = re.compile(r"\s*(.*)")
SURROGATE = re.compile("[\ud800-\udfff]")
LINES_AT_ONCE = 10_000  # a list of every line would take several times the text's memory


@dataclass(frozen=True)
class Pair:
    prompt: str
    completion: str
    place: str  # the file and line, for messages


Row = str | Pair | Chat


def read_file(source: DataFile, name: str, first_format: bool = False) -> Iterator[Row | None]:
    """Its rows, if its name or its content says that it has any, and else its prose.

    A run of the `first_format` began by learning misnamed JSON as prose and every reply, so it must end likewise.
    """
    if format_suffix(source.path) in {*FORMATS, *OTHER_FORMATS} - MARKUP:
        records = read_records(source)
    else:
        with naming(source):
            lines = source.lines()
            prose = "".join(iter(lambda: "".join(islice(lines, LINES_AT_ONCE)), ""))
        if first_format or not _is_json(prose):
            yield _checked(prose, name)
            return
        records = _json_rows(source)
    for line, record in records:
        yield read_row(record, f"{name}, line {line}", plain=first_format)


def read_row(record: Mapping[str, Any] | str, place: str, plain: bool = False) -> Row | None:
    """None if it is marked as not to be learnt. A `plain` reading passes over such marks, and a `system` column."""
    if isinstance(record, str):
        raise ValueError(f"{place} cannot be read: {record}.")
    cells = {column_name(key): str(value) if type(value) in (int, float) else value for key, value in record.items()}
    match cells:
        case {"prompt": str() | None as prompt, "completion": str(completion)} if completion:
            system = None if plain else _system(cells, place)
            opening = f"{system}\n" if system else ""
            pair = Pair(_checked(opening + (prompt or ""), place), _checked(completion, place), place)
            return pair if plain or not is_excluded(cells, place) else None
        case {"messages": messages} | {"conversations": messages} if messages:
            chat = read_chat(messages, place, None if plain else _system(cells, place))
            for message in chat.messages:
                _checked(message.content, place)
            if plain:
                return Chat(chat.messages, place)
            return chat if chat.scored_turns and not is_excluded(cells, place) else None
        case {"text": str() | None as text} if "completion" not in cells:
            return _checked(text or "", place)
    raise ValueError(f'{place} needs a "text", or a "prompt" and a "completion" that is not empty, or "messages".')


def _system(cells: Mapping[str, Any], place: str) -> str | None:
    system = cells.get("system") or cells.get("system_prompt")
    if system and not isinstance(system, str):
        raise ValueError(f'{place} has a "system" that is not text.')
    return system


def _checked(text: str, place: str) -> str:
    found = None if text.isascii() else SURROGATE.search(text)
    if found:
        raise ValueError(
            f"{place} has a lone surrogate, {found[0]!a}, which is half of a character such as an emoji. Remove it."
        )
    return text


def _is_json(text: str) -> bool:
    """Whether it is JSON Lines of objects, or one JSON value that holds objects."""
    first_line = FIRST_LINE.match(text)
    if not first_line or not JSON_OPENING.match(text):
        return False
    return isinstance(parsed(first_line[1]), dict) or isinstance(parsed(text), dict | list)


def _json_rows(source: DataFile) -> Iterator[tuple[int, dict[str, Any] | str]]:
    with naming(source):
        for record in json_records(source):
            if not record.is_blank:
                yield record.line, record.problem or dict(record.cells)
