"""Whether the mark of 1.250 or 1,250 is a decimal one, by all that a document shows.

Three decimals are rare, and thousands are common. So a hint is enough to read 1250, and it takes more to read 1.25.
"""

import re
from collections.abc import Sequence
from functools import cached_property

from system_one.values.figures import Figure
from system_one.values.languages import writes_decimal_point
from system_one.values.locales import Locale
from system_one.values.numerals import numeral_value, open_mark

_ONE_MARK = re.compile(r"(?P<whole>[^.,]*)(?P<mark>[.,])(?P<fraction>\d+)")
_TIME_OR_DAY = re.compile(r"[0-3]?\d\.[0-5]\d")
_MONTH_OR_YEAR = re.compile(r"\d\d?[.,](?:19|20)\d\d|(?:19|20)\d\d[.,]\d\d?")
_ADDRESS_OR_PHONE = re.compile(r"\d{1,3}(?:\.\d{3}){3,}|\d{3}\.\d{3}\.\d{3}")
_NO_CENTS = re.compile(r"([.,])[-–]{1,2}(?!\w)")


class Marks:
    """In each set and answer, True stands for a decimal comma and False for a decimal point."""

    def __init__(self, text: str, figures: Sequence[Figure], locale: Locale) -> None:
        self.text, self.figures, self.locale = text, figures, locale

    def decimal_comma(self, figure: Figure) -> bool | None:
        """How to read a figure that has an `open_mark`, or None if nothing settles that."""
        if figure.scale.decimal_comma:
            return True
        mark = open_mark(figure.numeral.match)
        settled, by_currency = self._settled(mark == ","), _by_currency(figure)
        if by_currency is None:
            return settled
        is_beyond_doubt = figure.currency and (figure.currency.decimals == 0 or figure.currency.sign in ("$", "£"))
        if settled in (None, by_currency) or (is_beyond_doubt and self._proofs != {settled}):
            return by_currency
        return None

    @property
    def writes_comma(self) -> bool:
        return self._proofs == {True} or (not self._proofs and self._hints == self._prices == {True})

    def _settled(self, is_comma: bool) -> bool | None:
        if self.locale.decimal_comma is not None:
            is_contradicted = self._proofs == {not self.locale.decimal_comma}
            return None if is_contradicted else self.locale.decimal_comma
        if self._proofs:
            return _only(self._proofs)
        by_language = {False} if self._has_point_language else set()
        hinted = _only(self._hints | by_language)
        if hinted != is_comma:  # the mark groups, or nothing is known
            return hinted
        return hinted if self._prices or (self._hints and by_language) else None

    @cached_property
    def _proofs(self) -> set[bool]:
        return {shown for figure in self.figures if (shown := _proof(figure)) is not None}

    @cached_property
    def _hints(self) -> set[bool]:
        """From 2.5 and 14.30, which may be a section and a time, and from 1,2, which may be a list."""
        by_currency = (_by_currency(each) for each in self.figures if open_mark(each.numeral.match))
        return {match["mark"] == "," for match in self._decimals} | {each for each in by_currency if each is not None}

    @cached_property
    def _prices(self) -> set[bool]:
        """The hints that can hardly be anything but a number."""
        prices = (each for each in self._decimals if len(each["fraction"]) != 1 and not _TIME_OR_DAY.fullmatch(each[0]))
        return {match["mark"] == "," for match in prices}

    @cached_property
    def _decimals(self) -> list[re.Match[str]]:
        written = (each.numeral.match[0] for each in self.figures if not open_mark(each.numeral.match))
        return [
            match for each in written if (match := _ONE_MARK.fullmatch(each)) and not _MONTH_OR_YEAR.fullmatch(each)
        ]

    @cached_property
    def _has_point_language(self) -> bool:
        return writes_decimal_point(self.text)


def _only(values: set[bool]) -> bool | None:
    return min(values) if len(values) == 1 else None


def _proof(figure: Figure) -> bool | None:
    """What the figure shows by itself, as 1.033,06 does, and 1,250,000 and 12,50 € and 0.125."""
    match = figure.numeral.match
    if no_cents := _NO_CENTS.match(match.string, match.end()):
        return no_cents[1] == "," if figure.span[1] > match.end() and re.search(r"[.,]", match[0]) else None
    marks = re.findall("[.,]", match[0])
    if not marks or open_mark(match) or numeral_value(match, False) is None:
        return None
    is_quantity = bool(figure.currency and figure.currency.is_sure) or figure.is_percentage
    if len(marks) == 1:
        return marks == [","] if is_quantity or re.match(r"0[.,]", match[0]) else None
    if marks[0] != marks[-1]:
        return marks[-1] == ","
    return marks[0] == "." if is_quantity or not _ADDRESS_OR_PHONE.fullmatch(match[0]) else None


def _by_currency(figure: Figure) -> bool | None:
    """Money is read as its own countries write it, where that does not give it a decimal too many."""
    currency, is_comma = figure.currency, open_mark(figure.numeral.match) == ","
    if not currency or not currency.is_sure:
        return None
    if figure.scale.power != 0:
        return False if currency.sign in ("$", "US$", "£") else None
    if currency.decimals == 0:
        return not is_comma
    if currency.decimals == 3:
        return is_comma if currency.decimal_comma == is_comma else None
    # Pesos are written $1.250 and petrol $3.459, so the sign says nothing of a point.
    at_home = False if currency.sign == "$" else currency.decimal_comma
    return at_home if at_home == (not is_comma) else None
