"""Strict reading of dates. What could mean two things means nothing."""

import re
from datetime import date, timedelta

from system_one.values.cldr import ENGLISH_MONTHS
from system_one.values.locales import read_locale
from system_one.values.ranges import Span

_MONTHS = {name: number for number, names in enumerate(ENGLISH_MONTHS, 1) for name in names.split()}
_MONTH = rf"(?P<month>{'|'.join(_MONTHS)})\b\.?"
_DAY = r"(?P<day>\d{1,2})(?:st|nd|rd|th)?"
_WEEKDAY = r"(?:(?:mon|tues?|wed(?:nes)?|thu(?:rs)?|fri|sat(?:ur)?|sun)(?:day)?,? )?"
_NUMERIC_DATE = re.compile(r"(?<![\d./-])(?P<first>\d{1,2})([/.-])(?P<second>\d{1,2})\2(?P<year>\d{4})(?!\d)")
_DATES = [
    re.compile(pattern, re.IGNORECASE)
    for pattern in [
        r"(?<!\d)(?P<year>\d{4})([/.-])(?P<month>\d{1,2})\2(?P<day>\d{1,2})(?!\d)",
        rf"\b{_WEEKDAY}(?:the )?{_DAY}\.?(?: of |[ -]){_MONTH}(?:,? |-)(?P<year>\d{{4}})\b",
        rf"\b{_WEEKDAY}{_MONTH} (?:the )?{_DAY},? (?P<year>\d{{4}})\b",
    ]
]
_TIME_OF_DAY = re.compile(r"(?:T|,? )\d\d?:\d\d[\d:.]*(?: ?[AaPp][Mm])?(?:Z| UTC| ?[+-]\d\d:?\d\d)?$")
_SHORT_YEAR = re.compile(r"(\d\d?([/. -])\w+\2)(\d\d)")
_SPREADSHEET_EPOCH = date(1899, 12, 30)


def parse_date(text: str, context: str = "", locale: str | None = None) -> str | None:
    """A whole date in ISO 8601. The locale, else the other dates of `context`, says whether 03/04 is in March."""
    text = _TIME_OF_DAY.sub("", " ".join(text.split()))
    if match := _NUMERIC_DATE.fullmatch(text):
        first, second = int(match["first"]), int(match["second"])
        day_first = first > 12 if max(first, second) > 12 or first == second else _day_first(context, locale)
        if day_first is None:
            return None
        return _iso(int(match["year"]), *((second, first) if day_first else (first, second)))
    for pattern in _DATES:
        if match := pattern.fullmatch(text):
            month = match["month"].casefold()
            number = int(month) if month.isdigit() else _MONTHS.get(month, 0)  # the pattern takes a dotless ı for i
            return _iso(int(match["year"]), number, int(match["day"]))
    return None


def _day_first(context: str, locale: str | None) -> bool | None:
    if (day_first := read_locale(locale).day_first) is not None:
        return day_first
    pairs = [(int(match["first"]), int(match["second"])) for match in _NUMERIC_DATE.finditer(context)]
    orders = {first > 12 for first, second in pairs if (first > 12) != (second > 12)}
    return orders.pop() if len(orders) == 1 else None


def _iso(year: int, month: int, day: int) -> str | None:
    try:
        return date(year, month, day).isoformat()
    except ValueError:
        return None


def find_dates(text: str) -> list[Span]:
    text = re.sub(r"[^\S\n\t]", " ", text)  # such as no-break spaces
    return sorted(match.span() for pattern in (_NUMERIC_DATE, *_DATES) for match in pattern.finditer(text))


def possible_dates(label: str, locale: str | None = None) -> set[str]:
    """Each day that a label may mean. Spreadsheets rewrite one as 4/13/2026, 13-Apr-26 or its count of days, 46125."""
    label = _TIME_OF_DAY.sub("", label.strip())
    if days := re.fullmatch(r"(\d{5})(?:\.0+)?", label):
        return {(_SPREADSHEET_EPOCH + timedelta(int(days[1]))).isoformat()}
    short = _SHORT_YEAR.fullmatch(label)
    spellings = [f"{short[1]}{century}{short[3]}" for century in (19, 20)] if short else [label]
    locales = ("en-US", "en-GB") if read_locale(locale).day_first is None else (locale,)
    return {day for spelling in spellings for each in locales if (day := parse_date(spelling, locale=each))}
