"""The ways in which a date is written, and where a text has one."""

import re
from collections.abc import Iterator
from dataclasses import dataclass, replace
from enum import IntEnum

from system_one.values.cldr_dates import DATE_WORDS
from system_one.values.months import Month, months_in
from system_one.values.ranges import Span
from system_one.values.words import MARKS, UNSPACED

_REACH = 48

_UNITS = "first second third fourth fifth sixth seventh eighth ninth"
_TEENS = "tenth eleventh twelfth thirteenth fourteenth fifteenth sixteenth seventeenth eighteenth nineteenth twentieth"
_ORDINALS = [
    *_UNITS.split(),
    *_TEENS.split(),
    *(f"twenty-{each}" for each in _UNITS.split()),
    "thirtieth",
    "thirty-first",
]

_WORDS = "|".join(map(re.escape, sorted([*DATE_WORDS.split(), "of", "the", "day", "năm"], key=len, reverse=True)))
_PUNCTUATION = r"[ ,./()،-]"
_LINK = rf"(?:{_PUNCTUATION}|(?:{_WORDS})(?![a-z])){{0,12}}?"
_DAY = rf"(?P<day>[0-3]?\d(?!\d)|\b(?:{'|'.join(_ORDINALS)})\b)(?:st|nd|rd|th|er|[º°]|-?(?:го|е)\b)?"
_YEAR = r"(?P<year>[12]\d{3})(?!\d)"
_STARTS = r"(?<!\d)(?<!\d[.,:/])"
_ENDS = r"(?![.,:/]\d)"
_NO_PRICE = r"(?!\.\d\d\b)"
# 5 May 20 people came
_NO_COUNT = r"(?!\d)(?![.,:/-]\d| ?%| [ap]m\b)"

_DAY_BEFORE = re.compile(rf"{_STARTS}{_DAY}(?P<link>{_LINK}|\r?\n)\Z")
_DAY_AFTER = re.compile(rf"(?P<link>{_LINK}|\r?\n){_DAY}")
_YEAR_BEFORE = re.compile(rf"{_STARTS}{_YEAR}(?P<link>{_LINK})\Z")
_YEAR_AFTER = re.compile(rf"(?P<link>{_LINK}|,? ?\r?\n){_YEAR}{_NO_PRICE}")
_SHORT_YEAR_AFTER = re.compile(rf"(?P<link>\.?[ /.-]?|,? ['’]|, )(?P<year>\d\d){_NO_COUNT}")
_COUNTED = re.compile(r" (?!(?:and|at|by|for|from|in|is|or|to|until|was|with|um|à)\b)[a-z]")
_DAY_ENDS = re.compile(rf"{_ENDS}(?:日|일| d\.)?")
_YEAR_WORD = re.compile(r" ?(?:года|року|[гр]\.)")
_LETTER = re.compile(rf"[^\W_{UNSPACED}]|{MARKS}")

_SEPARATOR = r"(?P<separator>[/.-]|\. | [/-] )"
_YEAR_FIRST = [
    re.compile(rf"(?<!\d)(?P<year>\d{{4}}){_SEPARATOR}(?P<month>\d\d?)(?P=separator)(?P<day>\d\d?)(?!\d)"),
    re.compile(r"(?<!\d)(?P<year>\d{4}) ?[年년] ?(?P<month>\d\d?) ?[月월] ?(?P<day>\d\d?)(?!\d)(?: ?[日일号號])?"),
    re.compile(r"(?<![\w.,/#-])(?P<year>(?:19|20)\d\d)(?P<month>0[1-9]|1[0-2])(?P<day>[0-2]\d|3[01])(?![.,/-]?[^\Wt])"),
]
_IN_FIGURES = re.compile(
    rf"(?<!\d)(?<!\d[./-])(?P<day>\d\d?){_SEPARATOR}(?P<month>\d\d?)(?P=separator)"
    r"(?P<year>\d{4}(?!\d)|\d\d?(?!\d|(?P=separator)\d|[.,]\d))"
)
_AFTER_ANOTHER = re.compile(  # the end of 01.03.2026-31.03.2026
    r"(?<=[./]\d{4}-)(?P<day>\d\d?)(?P<separator>[/.])(?P<month>\d\d?)(?P=separator)(?P<year>\d{4})(?!\d)"
)
WEEKDAY = r"(?:mon|tues?|wed(?:nes)?|thu(?:rs)?|fri|sat(?:ur)?|sun)(?:day)?"
_LEAD = re.compile(rf"\b(?:{WEEKDAY},? (?:the )?|the (?=\S*(?:st|nd|rd|th)\b))")
_RELATIVE = re.compile(
    r"\b(?:today|tomorrow|yesterday|(?:next|last) (?:week|month)"
    r"|(?:(?:next|last|this) )?(?:mon|tues|wednes|thurs|fri|satur|sun)day)\b"
)


class Form(IntEnum):
    """Where two overlap, the earlier of these is the date."""

    YEAR_MONTH_DAY = 1
    FIGURES = 2
    """The day and the month may be the other way round, and a short year may as well be the day."""
    DAY_NAME_YEAR = 3
    NAME_DAY_YEAR = 4
    YEAR_NAME_DAY = 5
    YEAR_DAY_NAME = 6
    SHORT_YEAR = 7
    PART = 8
    """It names no one day, as "April 3" and "tomorrow" do not."""


@dataclass(frozen=True)
class WrittenDate:
    span: Span
    form: Form
    year: str = ""
    month: int | None = None
    day: int = 0
    separator: str = ""


def written_dates(text: str, folded: str, language: str | None) -> list[WrittenDate]:
    """In order and apart."""
    found = [*_in_figures(folded), *(WrittenDate(match.span(), Form.PART) for match in _RELATIVE.finditer(folded))]
    for start, end, month in months_in(folded, language):
        found += _around_name(text, folded, (start, end), month)
    taken, kept = bytearray(len(text)), []
    for each in sorted(found, key=lambda each: (each.form, each.span[0], -each.span[1])):
        start, end = each.span
        if not any(taken[start:end]):
            if each.form is not Form.FIGURES:
                start = _with_lead(folded, start, taken)
            taken[start:end] = b"\1" * (end - start)
            kept.append(replace(each, span=(start, end)))
    return sorted(kept, key=lambda each: each.span)


def _with_lead(text: str, start: int, taken: bytearray) -> int:
    """Where a date starts with its weekday or its "the"."""
    for lead in _LEAD.finditer(text, max(start - 16, 0), start + _REACH):
        if lead.end() == start and not any(taken[lead.start() : start]):
            return lead.start()
    return start


def _in_figures(text: str) -> Iterator[WrittenDate]:
    for pattern in _YEAR_FIRST:
        for match in pattern.finditer(text):
            yield WrittenDate(match.span(), Form.YEAR_MONTH_DAY, match["year"], int(match["month"]), int(match["day"]))
    for pattern in (_IN_FIGURES, _AFTER_ANOTHER):
        for match in pattern.finditer(text):
            if len(match["year"]) > 1 or len(match["day"]) > 1:
                month, day = int(match["month"]), int(match["day"])
                yield WrittenDate(match.span(), Form.FIGURES, match["year"], month, day, match["separator"])


def _around_name(text: str, folded: str, name: Span, month: Month) -> Iterator[WrittenDate]:
    """Every date that a month's name may be a part of."""
    start, end = name
    if _is_inside_another(folded, name):
        return
    floor = max(start - _REACH, 0)
    if not re.search(r"\d|(?:st|nd|rd|th)\b", folded[floor:start] + " " + folded[end : end + _REACH]):
        return
    starts_word = start == 0 or not _LETTER.match(folded, start - 1)
    ends_word = not _LETTER.match(folded, end)
    day_after, year_after = _DAY_AFTER.match(folded, end), _YEAR_AFTER.match(folded, end)
    short_year = _SHORT_YEAR_AFTER.match(folded, end)
    if not (day_after or year_after or short_year or ends_word):
        return
    day_before, year_before = _DAY_BEFORE.search(folded, floor, start), _YEAR_BEFORE.search(folded, floor, start)

    if day_before and not day_before["day"].isdigit() and "of" not in day_before["link"]:  # the first May report
        day_before = None

    def dated(form: Form, span: Span, day: re.Match[str], year: re.Match[str]) -> WrittenDate:
        year_word = _YEAR_WORD.match(folded, span[1])
        return WrittenDate(
            (span[0], year_word.end() if year_word else span[1]), form, year["year"], month.number, _day(day)
        )

    if day_before and year_after:
        yield dated(Form.DAY_NAME_YEAR, (day_before.start(), year_after.end()), day_before, year_after)
    if day_before and short_year and not _COUNTED.match(text, short_year.end()):
        is_joined = " " not in day_before["link"] + short_year["link"]
        if month.is_distinct or is_joined:
            yield dated(Form.SHORT_YEAR, (day_before.start(), short_year.end()), day_before, short_year)
    if day_before and ends_word:
        year = _YEAR_BEFORE.search(folded, floor, day_before.start())
        if year and year["link"].strip(" ,./-"):  # 2025. gada 14. oktobris
            yield dated(Form.YEAR_DAY_NAME, (year.start(), end), day_before, year)
    if day_after and starts_word:
        if year := _YEAR_AFTER.match(folded, day_after.end()):
            yield dated(Form.NAME_DAY_YEAR, (start, year.end()), day_after, year)
        year = _SHORT_YEAR_AFTER.match(folded, day_after.end())
        if year and month.is_distinct and (year["link"][-1:] in ("'", "’") or year["link"] == day_after["link"] != " "):
            yield dated(Form.SHORT_YEAR, (start, year.end()), day_after, year)
    day_end = day_after and _DAY_ENDS.match(folded, day_after.end())
    if day_after and day_end and year_before:
        yield dated(Form.YEAR_NAME_DAY, (year_before.start(), day_end.end()), day_after, year_before)

    is_verb = text[start:end] in ("may", "march", "mar")
    if month.is_distinct and starts_word and ends_word and not is_verb:
        if day_before and _is_plain(day_before):
            yield WrittenDate((day_before.start(), end), Form.PART)
        if day_after and day_end and _is_plain(day_after):
            yield WrittenDate((start, day_end.end()), Form.PART)
        if year_after and _is_plain(year_after):
            yield WrittenDate((start, year_after.end()), Form.PART)


def _is_inside_another(text: str, name: Span) -> bool:
    """Inside a number or a Latin word. Hebrew joins a letter to a month's start, and Basque an ending to a long one."""
    start, end = name
    before, after = text[max(start - 3, 0) : start], text[end : end + 1]
    if (text[start].isdigit() and before[-1:].isdigit()) or (text[end - 1].isdigit() and after.isdigit()):
        return True
    return bool(re.search(r"(?<!\d[a-z])[a-z]\Z", before)) or (end - start < 4 and "a" <= after <= "z")


def _is_plain(part: re.Match[str]) -> bool:
    return part["link"] in (" ", ". ", "-", " of ", " de ", " the ")


def _day(match: re.Match[str]) -> int:
    return int(match["day"]) if match["day"].isdigit() else _ORDINALS.index(match["day"]) + 1
