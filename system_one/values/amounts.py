"""The numbers of a text, each read with its sign, currency and scale. What could mean two things means nothing."""

import re
from bisect import bisect_right
from collections.abc import Collection
from dataclasses import dataclass, replace
from fractions import Fraction
from functools import lru_cache

from system_one.values.figures import Figure, FigureReader
from system_one.values.fragments import are_one_number, is_fragment, may_share_scale
from system_one.values.headings import scaled_parts
from system_one.values.locales import is_given, read_locale
from system_one.values.marks import Marks
from system_one.values.numerals import numeral_value, open_mark
from system_one.values.ranges import Span
from system_one.values.signs import Sign
from system_one.values.visible import Visible

TEXTS_KEPT = 32
"""A request reads one state many times over, so the last few readings are kept."""

_UNIT = re.compile(r"(?:\s?(?:[°℃℉‰]|°?[^\W\d_]+\.?(?:[ /][^\W\d_]+)?))?")
_YEAR = re.compile(r"(?:19|20)\d\d")
_JSON_KEY = re.compile(r'": ?-?\Z')


@dataclass(frozen=True)
class Amount:
    span: Span
    numeral: Span
    """Its digits or words alone."""
    magnitude: Fraction | None
    power: int | None
    sign: Sign = Sign.NONE
    currency: str | None = None
    """Its sign, code or name, as it is written."""
    is_percentage: bool = False

    @property
    def value(self) -> int | float | None:
        """None if its digits, its scale or its sign could mean two things."""
        if self.magnitude is None or self.power is None or self.sign is Sign.DOUBTFUL:
            return None
        value = self.magnitude * 10**self.power * (1 if self.sign is Sign.NONE else -1)
        return int(value) if value == int(value) else float(value)

    def unsigned(self) -> "Amount":
        return replace(self, span=self.numeral, sign=Sign.NONE)

    def with_either_sign(self) -> list["Amount"]:
        """The two that a label may mean, if its sign is doubtful."""
        return [self.unsigned(), replace(self, sign=Sign.MINUS)] if self.sign is Sign.DOUBTFUL else []


def parse_number(text: str, locale: str | None = None) -> int | float | None:
    """One number as a label gives it, perhaps with a sign, a currency, a scale and a unit.

    Programs write labels, so without a locale a bare 1.250 has a decimal point. `find_amounts` assumes no such thing.
    """
    text = Visible.of(text).text.strip()
    amounts = find_amounts(text, locale)
    is_open = len(amounts) == 1 and amounts[0].value is None and not is_given(locale)
    if is_open and not (amounts[0].currency and "." in text):
        amounts = find_amounts(text, "en")
    if len(amounts) == 1 and amounts[0].span[0] == 0 and is_unit(text[amounts[0].span[1] :]):
        return amounts[0].value
    return None


def is_unit(text: str) -> bool:
    return bool(_UNIT.fullmatch(Visible.of(text).text)) and not {"and", "point"} & set(text.split())


def find_amounts(text: str, locale: str | None = None) -> list[Amount]:
    """Every number of a document, in order. One that cannot be read for sure has no `value`."""
    return list(_remembered(text, locale))


@lru_cache(TEXTS_KEPT)
def _remembered(text: str, locale: str | None) -> tuple[Amount, ...]:
    return read_amounts(text, locale)


def read_amounts(text: str, locale: str | None, literal_ends: Collection[int] = ()) -> tuple[Amount, ...]:
    """The numerals that end at `literal_ends` are JSON's own. They have a point, and say nothing of the others."""
    visible, customs = Visible.of(text), read_locale(locale)
    figures = list(FigureReader(visible.text, customs).figures())
    are_literal = [visible.original(each.numeral.match.span())[1] in literal_ends or _is_json(each) for each in figures]
    written = [figure for figure, is_literal in zip(figures, are_literal, strict=True) if not is_literal]
    marks, scaled = Marks(visible.text, written, customs), scaled_parts(visible.text)

    amounts: list[Amount] = []
    for index, figure in enumerate(figures):
        amount = _amount(figure, None if are_literal[index] else marks, visible)
        if _lacks_scale(figure, scaled):
            amount = replace(amount, power=None)
        if index and are_one_number(figures[index - 1], figure):
            amount = _joined(amounts.pop(), amount)
        elif index and may_share_scale(figures[index - 1], figure) and _may_rise(amounts[-1], amount):
            amounts[-1] = replace(amounts[-1], power=None)
        amounts.append(amount)
    return tuple(amounts)


def _is_json(figure: Figure) -> bool:
    """A number in JSON that was given as text."""
    text, (start, end) = figure.numeral.match.string, figure.numeral.match.span()
    has_key = _JSON_KEY.search(text, max(start - 4, 0), start)
    return bool(has_key) and "," not in figure.numeral.match[0] and text[end : end + 1] in (",", "}", "\n")


def _amount(figure: Figure, marks: Marks | None, visible: Visible) -> Amount:
    match = figure.numeral.match
    decimal_comma = marks.decimal_comma(figure) if marks and open_mark(match) else False
    is_whole = figure.numeral.is_one and not is_fragment(figure)
    return Amount(
        span=visible.original(figure.span),
        numeral=visible.original(match.span()),
        magnitude=numeral_value(match, decimal_comma) if is_whole else None,
        power=figure.scale.power,
        sign=figure.sign,
        currency=figure.currency.sign if figure.currency else None,
        is_percentage=figure.is_percentage,
    )


def _lacks_scale(figure: Figure, scaled: list[Span]) -> bool:
    """Whether a heading may scale it. Such a heading has exceptions, so it is not multiplied out."""
    index = bisect_right(scaled, figure.span[0], key=lambda part: part[0]) - 1
    if index < 0 or figure.span[0] >= scaled[index][1] or figure.scale.power or figure.is_percentage:
        return False
    return bool(figure.currency) or not _YEAR.fullmatch(figure.numeral.match[0])


def _joined(first: Amount, second: Amount) -> Amount:
    span, numeral = (first.span[0], second.span[1]), (first.numeral[0], second.numeral[1])
    return replace(first, span=span, numeral=numeral, magnitude=None, power=second.power)


def _may_rise(first: Amount, second: Amount) -> bool:
    return first.magnitude is None or second.magnitude is None or first.magnitude < second.magnitude
