"""The dates of a text, each read by what the whole text shows. What could mean two things means nothing."""

import re
from dataclasses import dataclass
from datetime import date, timedelta
from functools import cached_property, lru_cache

from system_one.values.amounts import TEXTS_KEPT
from system_one.values.cldr_dates import YEAR_FIRST
from system_one.values.date_forms import WEEKDAY, Form, WrittenDate, written_dates
from system_one.values.figures import Figure, FigureReader
from system_one.values.languages import is_english
from system_one.values.locales import read_locale
from system_one.values.marks import Marks
from system_one.values.ranges import Span
from system_one.values.visible import Visible, folded

_TIME_OF_DAY = re.compile(r"(?:T|,? )\d\d?:\d\d[\d:.]*(?: ?[AaPp][Mm])?(?:Z| UTC| ?[+-]\d\d:?\d\d)?$")
_BESIDE_A_DATE = re.compile(rf"(?:{WEEKDAY},? )?(?:the )?|\.| ?[гр]\.?")
_SHORT_YEAR = re.compile(r"(\d\d?([/. -])\w+\2)(\d\d)")
_SPREADSHEET_EPOCH = date(1899, 12, 30)
# In figures, 1404 is a Persian year, 1447 an Islamic one and 2568 a Thai one.
_YEARS, _YEARS_IN_FIGURES, _NO_END = range(1000, 2400), range(1500, 2400), 9999
_THAI = re.compile("[\u0e00-\u0e7f]")
_EURO = ("€", "EUR")
_DOLLAR = ("$", "US$", "USD")


@dataclass(frozen=True)
class FoundDate:
    span: Span
    value: str | None
    """In ISO 8601, or None if it does not surely name one day."""


def find_dates(text: str, locale: str | None = None) -> list[Span]:
    """Where a document has dates, readable or not. A locale adds the abbreviated months of its language."""
    return [each.span for each in read_dates(text, locale)]


def read_dates(text: str, locale: str | None = None) -> tuple[FoundDate, ...]:
    """Every date of a document, in order."""
    return _document(text, locale).dates


def parse_date(text: str, context: str = "", locale: str | None = None) -> str | None:
    """A whole date in ISO 8601. The locale and the document `context` say whether 03/04 is in March."""
    text = _TIME_OF_DAY.sub("", " ".join(Visible.of(text).text.split()))
    written = written_dates(text, folded(text), read_locale(locale).language)
    if len(written) != 1:
        return None
    start, end = written[0].span
    if not all(_BESIDE_A_DATE.fullmatch(folded(rest)) for rest in (text[:start], text[end:])):
        return None
    return _document(context, locale).value(written[0])


class _Document:
    def __init__(self, text: str, locale: str | None) -> None:
        self.visible, self.locale = Visible.of(text), read_locale(locale)
        self.written = written_dates(self.visible.text, folded(self.visible.text), self.locale.language)

    @cached_property
    def dates(self) -> tuple[FoundDate, ...]:
        dates = (each for each in self.written if len(each.year) == 4 or _may_be_date(each))
        return tuple(FoundDate(self.visible.original(each.span), self.value(each)) for each in dates)

    def value(self, written: WrittenDate) -> str | None:
        if written.form is Form.PART or written.month is None or (len(written.year) < 4 and self._is_thai):
            return None
        if written.form is not Form.FIGURES:
            years = _YEARS_IN_FIGURES if written.form is Form.YEAR_MONTH_DAY else _YEARS
            return _iso(written.year, written.month, written.day, years)
        day_first, month_first, year_first = _readings(written)
        if year_first and self._begins_with_year:
            return year_first
        if day_first and month_first and day_first != month_first:
            year_last = {True: day_first, False: month_first, None: None}[self._day_first]
        else:
            year_last = day_first or month_first
        return year_last if year_first in (None, year_last) or self._ends_with_year(written) else None

    @cached_property
    def _day_first(self) -> bool | None:
        """By the locale, unless the document's own dates are all the other way. Else by them, or by its amounts."""
        shown = set()
        for each in self.written:
            if each.form is Form.FIGURES and (len(each.year) == 4 or self._ends_with_year(each)):
                day_first, month_first, _ = _readings(each)
                if bool(day_first) != bool(month_first):
                    shown.add(bool(day_first))
        if self.locale.day_first is not None:
            return None if shown == {not self.locale.day_first} else self.locale.day_first
        if shown:
            return min(shown) if len(shown) == 1 else None
        hints = self._hinted_orders
        return min(hints) if len(hints) == 1 else None

    @property
    def _hinted_orders(self) -> set[bool]:
        """Indians write "October 14" too, so that is American only beside dollars."""
        forms = {each.form for each in self.written} & {Form.DAY_NAME_YEAR, Form.NAME_DAY_YEAR}
        signs = {each.currency.sign for each in self._figures if each.currency and each.currency.is_sure}
        has_dollars = not signs.isdisjoint(_DOLLAR)
        orders = set()
        if forms == {Form.NAME_DAY_YEAR} and has_dollars and signs.issubset(_DOLLAR):
            orders.add(False)
        # No country with a decimal comma puts the month first.
        if self._has_day_first_currency or Marks(self.visible.text, self._figures, self.locale).writes_comma:
            orders.add(True)
        return orders

    @cached_property
    def _begins_with_year(self) -> bool:
        is_ideographic = self.locale.language in ("ja", "ko", "zh", "hu")
        return is_ideographic and self.locale.day_first is None

    def _ends_with_year(self, written: WrittenDate) -> bool:
        """Whether 14/10/25 is surely not in 2014."""
        if self.locale.language in YEAR_FIRST.split():
            return False
        if self.locale.day_first is not None or written.separator in self._year_last_separators:
            return True
        return self._is_english or (written.separator != "-" and self._has_day_first_currency)

    @cached_property
    def _year_last_separators(self) -> set[str]:
        return {each.separator for each in self.written if each.form is Form.FIGURES and len(each.year) == 4}

    @cached_property
    def _has_day_first_currency(self) -> bool:
        """The whole world bills in dollars, so they settle nothing, and beside them nor does another currency."""
        currencies = {each.currency for each in self._figures if each.currency and each.currency.is_sure}
        signs = (each for each in currencies if each.decimals is not None or each.sign in (*_DOLLAR, "¥"))
        return {each.day_first or each.sign in _EURO for each in signs} == {True}

    @cached_property
    def _figures(self) -> list[Figure]:
        return list(FigureReader(self.visible.text, self.locale).figures())

    @cached_property
    def _is_english(self) -> bool:
        return is_english(self.visible.text)

    @cached_property
    def _is_thai(self) -> bool:
        """There a year of two digits may be of the Buddhist era."""
        return self.locale.language == "th" or bool(_THAI.search(self.visible.text))


@lru_cache(TEXTS_KEPT)
def _document(text: str, locale: str | None) -> _Document:
    return _Document(text, locale)


def _readings(written: WrittenDate) -> tuple[str | None, str | None, str | None]:
    """Of a date in figures: with the day first, with the month first, and with the year first."""
    first, second, last = written.day, written.month or 0, written.year
    year_first = _iso(f"{first:02}", second, int(last)) if len(last) < 4 else None
    return _iso(last, second, first), _iso(last, first, second), year_first


def _may_be_date(written: WrittenDate) -> bool:
    """Unlike a sort code, such as 20-45-67."""
    return written.form is not Form.FIGURES or 1 <= min(written.day, written.month or 0) <= 12


def _iso(year: str, month: int, day: int, years: range = _YEARS_IN_FIGURES) -> str | None:
    """Of two digits, 39 is 2039 and 60 is 1960. Between them lie both births and ends of contracts."""
    number = int(year)
    if len(year) == 2 and not 40 <= number < 60:
        number += 2000 if number < 40 else 1900
    try:
        return date(number, month, day).isoformat() if number in years or number == _NO_END else None
    except ValueError:
        return None


def possible_dates(label: str, locale: str | None = None) -> set[str]:
    """Each day that a label may mean. Spreadsheets rewrite one as 4/13/2026, 13-Apr-26 or its count of days, 46125."""
    label = _TIME_OF_DAY.sub("", label.strip())
    if days := re.fullmatch(r"(\d{5})(?:\.0+)?", label):
        return {(_SPREADSHEET_EPOCH + timedelta(int(days[1]))).isoformat()}
    short = _SHORT_YEAR.fullmatch(label)
    spellings = [f"{short[1]}{century}{short[3]}" for century in (19, 20)] if short else [label]
    locales = ("en-US", "en-GB") if read_locale(locale).day_first is None else (locale,)
    return {day for spelling in spellings for each in locales if (day := parse_date(spelling, locale=each))}
