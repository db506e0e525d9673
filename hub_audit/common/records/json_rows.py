"""JSON Lines, or one JSON array of rows. A whole table is never taken for one row."""

import json
from collections.abc import Iterable, Iterator
from itertools import chain, islice
from typing import Any

from hub_audit.common.records.data_file import DataFile, Record, format_suffix


def without_repeats(pairs: Iterable[tuple[str, Any]]) -> dict[str, Any]:
    mapping: dict[str, Any] = {}
    for key, value in pairs:
        if key in mapping:
            raise ValueError(f"{key!r} is given twice")
        mapping[key] = value
    return mapping


def json_records(source: DataFile) -> Iterator[Record]:
    """A value that is no object is the record's "state"."""
    previous = 0
    for number, value in _values(source):
        yield from (Record(line, is_blank=True) for line in range(previous + 1, number))
        previous = number
        if isinstance(value, Exception):
            yield Record(number, problem=f"it is not one whole JSON value ({getattr(value, 'msg', value)})")
        else:
            yield Record(number, value if isinstance(value, dict) else {"state": value})


def parsed(text: str) -> Any:
    """Its value, or else the error."""
    try:
        return json.loads(text, object_pairs_hook=without_repeats, parse_constant=_constant)
    except (ValueError, RecursionError) as error:
        return error


def _constant(name: str) -> float | None:
    return None if name == "NaN" else float(name)  # Python writes a missing cell so


def _values(source: DataFile) -> Iterator[tuple[int, Any]]:
    values = ((number, parsed(line)) for number, line in enumerate(source.lines(), 1) if line.strip())
    start = list(islice(values, 2))
    if not start or (len(start) == 2 and not isinstance(start[0][1], Exception)):
        return chain(start, values)
    text = "".join(source.lines())
    document = parsed(text)
    if not isinstance(document, Exception):
        return enumerate(_rows_of(document, source), 1 if isinstance(document, list) else start[0][0])
    if text.lstrip().startswith(("[", "{\n")):
        raise ValueError(f"it is neither JSON Lines nor one whole JSON value ({document})")
    return chain(start, values)  # only its first row is broken


def _rows_of(document: Any, source: DataFile) -> list[Any]:
    if isinstance(document, list):
        named_so = format_suffix(source.path) == ".json" and not any(isinstance(each, list) for each in document)
        if named_so or (document and all(_is_row(each, source) for each in document)):
            return document
        raise ValueError(
            "it is one JSON array, which could be many rows or one state. Write one object a row, such as "
            '{"text": ...}, or write {"state": [...]}'
        )
    if isinstance(document, dict) and _holds_table(document, source):
        raise ValueError(
            "it is one JSON object that seems to hold a whole table. Write one object a row, as pandas does with "
            'to_json(orient="records"). If it is one state, write {"state": {...}}'
        )
    return [document]


def _is_row(value: Any, source: DataFile) -> bool:
    return isinstance(value, dict) and source.is_header(value)


def _holds_table(document: dict[str, Any], source: DataFile) -> bool:
    """By columns, by index, or under a key such as "data": the ways of data frames and web services."""
    values = list(document.values())
    if values and all(map(_is_numbered, values)):
        return True
    if "data" in document and {"columns", "schema"} & set(document):
        return True
    if list(document) in (["state"], ["messages"]) or {"questions", "media"} & set(document):
        return False
    if list(document) == ["conversations"] and source.is_header(document):
        return False
    shapes = {tuple(each) if isinstance(each, dict) else len(each) if isinstance(each, list) else 0 for each in values}
    if _is_row(document, source) or (len(values) > 1 and all(isinstance(each, list) for each in values)):
        return len(shapes) == 1 and all(shapes)
    lists = [each for each in (values, *values) if isinstance(each, list) and each]
    holds_rows = any(all(_is_row(row, source) for row in each) for each in lists)
    return holds_rows or _is_numbered(document)


def _is_numbered(value: Any) -> bool:
    return isinstance(value, dict) and bool(value) and all(map(str.isdigit, value))
