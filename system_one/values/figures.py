"""What stands around each numeral of a text and belongs to it: its sign, currency and scale."""

import re
from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import cached_property

from system_one.values.columns import Columns, Numeral
from system_one.values.currencies import Currency, currency_after, currency_before
from system_one.values.locales import Locale
from system_one.values.ranges import Span
from system_one.values.scales import SCALE_LETTER, Scale, is_scale_before, letter_scale, scale_at
from system_one.values.signs import DASH, DOUBTFUL_MINUS, MINUS, Sign, brackets, leading_minus, trailing_minus
from system_one.values.visible import FIXED_SPACE

_REACH = 32  # characters of context on either side
_ASIDE = 80  # characters between two dashes

_SPACE = r"[^\S\n\t]?"
_GAP = re.compile(_SPACE)
_INNER = re.compile(rf"(?:(?P<minus>{DASH}){FIXED_SPACE}?|(?P<bracket>\())?\Z")
_OUTER = re.compile(rf"(?:(?P<minus>{MINUS})|\+)?\Z")
_PERCENT = re.compile(rf"{_SPACE}(?:%|(?i:per ?cent|pct|prozent|procent|pour ?cent|por ?c(?:ie|e)nto|per cento)\b)")
_PERCENT_BEFORE = re.compile(rf"(?<![\w%])(?<!\d[ {FIXED_SPACE}])%{FIXED_SPACE}?\Z")
_NO_CENTS = re.compile(rf"(?:[.,]{DASH}{{1,2}}|/[-=])(?!\w)")  # 12,- and 1,200/-
_PRICE = re.compile(rf"{_SPACE}[-−(]?\d[\d,.]*[.,]\d\d(?![.,]?\d){_SPACE}")
_TOUCHING_DIGIT = re.compile(r"[-−(.]?\d")
# A scale that is written as one with its currency: MUSD, kEUR, EURm, and "USD million" before a number.
_PREFIXED = re.compile(rf"{_SPACE}(?P<letters>[kKMTmB]|[Mm](?:d|rd|io|n)|bn)(?=[A-Z]{{3}}\b|[$€£]|kr\b)")
_PREFIX_POWERS = {"k": 3, "K": 3, "M": 6}
_SCALE_FIRST = re.compile(
    r"(?<![\w$€£])(?<!\d )(?:(?:[kKMTm]|M(?:io|rd)\.? |Tsd\. )(?:EUR|USD|GBP|CHF|SEK|NOK|DKK|€|\$)"
    r"|(?:EUR|USD|GBP|CHF|SEK|NOK|DKK|INR|[€$£]) ?(?:k|m|bn|mn|[Mm]io\.?|[mb]illions?|thousands?)):? ?\Z"
)
# Between a number and its currency stands the currency's country, or else a scale.
_UNKNOWN_SCALE = re.compile(
    r" (?!(?i:us|nz|hk|swiss|singapore|taiwan|new|more|extra|additional|x|total|net|gross|each"
    r"|in|of|per|or|and|en|de|\w+(?:an|ish|ese|ine))\b)[^\W\d_](?![A-Z]{2})[^\W\d_]*\.?(?= )"
)
# Letters that cling to money are a scale, unless they are these.
_CLINGING = re.compile(r"(?!(?i:ea|each|pp|pm|pa|pcm|pw|per|off|x|only|incl?|excl?)\b|[A-Z]\b)[A-Za-z]+\b")
_BELOW_ZERO = re.compile(
    r" ?(?:°[CF]?|degrees?(?: Celsius| Fahrenheit)?)? below zero\b| Grad (?:minus|unter [Nn]ull)\b"
)
_TAX_CODE = re.compile(r"(?<=[.,]\d\d) ?[A-Z] *(?:\r?\n|\Z)")
_TILL_TOTAL = re.compile(r"\b(?:total|summe|cash)\b[^\d]{0,12}\d+[.,]\d\d *\r?$", re.IGNORECASE | re.MULTILINE)


@dataclass(frozen=True)
class Figure:
    """An amount before the marks among its digits are read, which takes the whole text."""

    numeral: Numeral
    span: Span
    scale: Scale
    sign: Sign = Sign.NONE
    currency: Currency | None = None
    is_percentage: bool = False


class FigureReader:
    def __init__(self, text: str, locale: Locale) -> None:
        self.text, self.locale = text, locale

    def figures(self) -> Iterator[Figure]:
        columns, taken = Columns(self.text, self.locale), 0
        while numeral := columns.next_numeral(taken):
            figure = self._with_tail(self._with_lead(numeral, taken))
            if figure.sign is Sign.NONE:
                figure = self._with_outer_sign(figure, taken)
            yield figure
            taken = figure.span[1]

    def _with_lead(self, numeral: Numeral, taken: int) -> Figure:
        """With the sign and currency before it. The text up to `taken` belongs to the figures before it."""
        text, (first, end) = self.text, numeral.match.span()
        floor = max(taken, first - _REACH)
        inner = _INNER.search(text, floor, first)
        assert inner  # it may be empty
        currency, start = self._currency_before(numeral, inner.start(), floor)
        percent = _PERCENT_BEFORE.search(text, floor, inner.start())
        if percent:
            start = percent.start()
        figure = Figure(numeral, (start, end), Scale(end), Sign.NONE, currency, bool(percent))
        if inner["bracket"]:
            if text.startswith(")", end) and (currency or scale_at(text, end + 1, self.locale).power):
                return replace(figure, span=(start, end + 1), sign=Sign.MINUS)  # $(45), (45) million
            return Figure(numeral, (first, end), Scale(end))
        if inner["minus"] and (currency or percent):
            return replace(figure, sign=Sign.MINUS)
        if not (currency or percent):
            start = first
        outer = inner if inner["minus"] else _OUTER.search(text, floor, start)
        assert outer  # it may be empty
        if outer["minus"]:
            sign = leading_minus(self._before(outer.start()), outer["minus"], text[end : end + _ASIDE])
            return replace(figure, span=(start if sign is Sign.NONE else outer.start(), end), sign=sign)
        return replace(figure, span=(outer.start(), end))

    def _currency_before(self, numeral: Numeral, end: int, floor: int) -> tuple[Currency | None, int]:
        """With where it starts, which without one is `end`."""
        text = self.text
        gap = text[end - 1] if end > floor and text[end - 1] in f" {FIXED_SPACE}" else ""
        currency = currency_before(text, end - len(gap))
        start = end - len(gap) - len(currency.sign) if currency else end
        if not currency or start < floor:
            return None, end
        # R12.30 and -R12 are money, but R12 is a name and "PEN 2.50" an item.
        is_set_as_money = re.search(r"\D\d", numeral.match[0]) or re.search(rf"(?<!\w){DASH}\Z", self._before(start))
        if currency.is_sure or gap == FIXED_SPACE or (is_set_as_money and (not gap or len(currency.sign) == 1)):
            return currency, start
        return None, end

    def _with_tail(self, figure: Figure) -> Figure:
        """With the scale, currency or percent sign after it."""
        text, (start, end) = self.text, figure.span
        if figure.numeral.match["digits"] and (no_cents := _NO_CENTS.match(text, end)):
            end = no_cents.end()
        scale = self._scale(figure, end)
        end, currency, is_percentage = scale.end, figure.currency, figure.is_percentage
        if percent := _PERCENT.match(text, end):
            end, is_percentage = percent.end(), True
        elif not currency and (currency := self._currency_after(figure, end)):
            end = self._after_gap(end) + len(currency.sign)
            late = scale_at(text, end, self.locale)
            if late.end > end and late.power != 2:  # 40 USD million
                scale, end = Scale(late.end, None), late.end
        first = figure.numeral.match.start()
        if _SCALE_FIRST.search(self._before(first)) or is_scale_before(text, first, self.locale):
            scale = Scale(scale.end, None)
        return replace(figure, span=(start, end), scale=scale, currency=currency, is_percentage=is_percentage)

    def _scale(self, figure: Figure, start: int) -> Scale:
        text = self.text
        if _TAX_CODE.match(text, start) and self._is_till_receipt:
            return Scale(start)
        words = scale_at(text, start, self.locale)
        letter = SCALE_LETTER.match(text, start)
        if letter and words.end <= letter.end():
            currency = figure.currency or currency_after(text, self._after_gap(letter.end()))
            return letter_scale(letter, currency.sign if currency else "", self.locale) or Scale(start)
        if words.end > start:
            has_point = text.startswith(". ", words.end) and currency_after(text, words.end + 2)  # 2 Mio. €
            return replace(words, end=words.end + 1) if has_point else words
        if currency_after(text, self._after_gap(start)) or _PERCENT.match(text, start):
            return words
        prefixed = _PREFIXED.match(text, start)
        if prefixed and currency_after(text, prefixed.end()):
            return Scale(prefixed.end(), _PREFIX_POWERS.get(prefixed["letters"]))
        if figure.currency:
            unknown = _CLINGING.match(text, start)
            return Scale(unknown.end(), None) if unknown else words
        unknown = _UNKNOWN_SCALE.match(text, start)
        currency = unknown and currency_after(text, unknown.end() + 1)
        if unknown and currency and not re.match(r"\s*[-−(.]?\d", self._after(unknown.end() + 1 + len(currency.sign))):
            return Scale(unknown.end(), None)
        return words

    def _currency_after(self, figure: Figure, end: int) -> Currency | None:
        """Unless it is the next number's, as in "2 $5" and "2 RM 12.30"."""
        start = self._after_gap(end)
        currency = currency_after(self.text, start)
        if not currency:
            return None
        after = start + len(currency.sign)
        if _TOUCHING_DIGIT.match(self.text, after) and (start > end or currency.sign.isascii()):
            return None
        price = _PRICE.match(self.text, after)
        if price and figure.numeral.match[0].isdigit() and not currency_after(self.text, price.end()):
            return None
        return currency

    def _with_outer_sign(self, figure: Figure, taken: int) -> Figure:
        """With a sign that stands apart from it or encloses it."""
        text, (start, end) = self.text, figure.span
        before, inside, after = self._before(start), text[start:end], self._after(end)
        if below := _BELOW_ZERO.match(text, end):
            span, sign = (start, below.end()), Sign.MINUS
        elif (opening := re.search(r"\( ?\Z", before)) and (closing := re.match(r" ?\)", after)):
            span = start - len(opening[0]), end + closing.end()
            sign = brackets(before[: opening.start()], inside, after[closing.end() :])
        elif mark := DOUBTFUL_MINUS.search(before):
            span, sign = (start - len(mark["mark"]), end), Sign.DOUBTFUL
        elif re.match("[-−]", after) and inside[0] != "+" and not re.search(rf"[\w/]{DASH}?\Z", before):
            span, sign = (start, end + 1), trailing_minus(inside, after[1:])
        else:
            return figure
        return figure if sign is Sign.NONE or span[0] < taken else replace(figure, span=span, sign=sign)

    @cached_property
    def _is_till_receipt(self) -> bool:
        """There the letter of "$4.50 T" is a rate of tax."""
        return bool(_TILL_TOTAL.search(self.text))

    def _before(self, start: int) -> str:
        return self.text[max(start - _REACH, 0) : start]

    def _after(self, end: int) -> str:
        return self.text[end : end + _REACH]

    def _after_gap(self, end: int) -> int:
        gap = _GAP.match(self.text, end)
        return gap.end() if gap else end
