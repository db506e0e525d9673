"""The numbers of a text, each read with its sign, currency and scale. What could mean two things means nothing."""

import re
from dataclasses import dataclass, replace
from fractions import Fraction

from system_one.values.locales import Locale, read_locale
from system_one.values.numerals import NUMERAL, numeral_value
from system_one.values.ranges import Span
from system_one.values.scales import SCALE_LETTER, Scale, letter_scale, scale_at
from system_one.values.signs import DASH, DOUBTFUL_MINUS, MINUS, Sign, brackets, leading_minus, trailing_minus

_REACH = 24  # characters of context on either side

_SPACE = r"[^\S\n\t]?"
_CODES = "USD|EUR|GBP|JPY|CHF|CAD|AUD|NZD|INR|CNY|RMB|HKD|SGD|SEK|NOK|DKK|PLN|BRL|MXN|ZAR|KRW|RUB|Rs|Rp"
_CURRENCY = rf"(?:(?:\b[A-Z]{{1,2}})?[$€£¥₹₩₽₺₪￥]|(?<![A-Za-z])(?:{_CODES})(?![A-Za-z])(?:(?<=Rs)\.)?)"
_MONEY_WORD = r"(?i:dollars?|euros?|pounds?|rupees?|yen|yuan|francs?|pesos?)\b"
_BEFORE = re.compile(
    rf"(?:(?P<minus>{MINUS})|\+)?(?P<currency>{_CURRENCY}{_SPACE})?(?:(?P<late_minus>{DASH})|(?P<bracket>\())?\Z"
)
_AFTER = re.compile(rf"{_SPACE}(?:%|(?P<currency>{_CURRENCY}(?!\d)|{_MONEY_WORD}))")
# Between a number and its currency stands the currency's country, or else a scale.
_UNKNOWN_SCALE = re.compile(
    r" (?!(?i:us|nz|hk|swiss|singapore|taiwan|new|more|extra|additional"
    r"|in|of|per|or|and|\w+(?:an|ish|ese|ine))\b)"
    rf"[^\W\d_]+\.?(?= (?:{_MONEY_WORD}|{_CURRENCY}(?! ?[-−(.]?\d)))"
)
# 1.250 € is a rent in Berlin, and a litre of petrol in Dublin.
_EUROS_EITHER_WAY = re.compile(r"(?=.*(?:€|eur))[^\d.]*[1-9]\d{0,2}\.\d{3}\D*\Z", re.IGNORECASE)
_BELOW_ZERO = re.compile(
    r" ?(?:°[CF]?|degrees?(?: Celsius| Fahrenheit)?)? below zero\b| Grad (?:minus|unter [Nn]ull)\b"
)
_UNIT = re.compile(r"(?: ?(?:[°℃℉]|°?[^\W\d_]+(?:[ /][^\W\d_]+)?))?")

# The numeral is only a part of the number: 1½, 1/2, 10^6, 5 x 10^3, "two and a half", "half a million".
_FRACTION = r"(?<![\d/])(?:1/[2348]|2/3|3/4|[357]/8)(?![\d/])"
_POWER = r"\^|[⁰¹²³⁴⁵⁶⁷⁸⁹⁻]"
_GOES_ON = re.compile(
    rf" ?[¼-¾⅐-⅞]|[ -]{_FRACTION}|(?<=10)(?:{_POWER})| ?[x×*] ?10(?:{_POWER})| and a (?:half|quarter)\b"
    r"|(?<=[a-z])(?: point [a-z]|[ -](?:half|third|quarter|fifth|tenth)s?\b)| (?:third|tenth|hundredth|thousandth)s\b"
)
_BEGAN = re.compile(
    r"(?:\b(?:half|quarter|quarter of|third of) (?=a )|\bpoint (?=[a-z])|(?<=\^)|(?<!\S),(?=\d))", re.IGNORECASE
)
_RANGE = re.compile(rf" ?(?:{DASH}|~|到|至) ?| (?:to|and|or|bis|und|à|a|et|y) ")


@dataclass(frozen=True)
class Amount:
    span: Span
    numeral: Span
    """Its digits or words alone."""
    magnitude: Fraction | None
    power: int | None
    sign: Sign = Sign.NONE

    @property
    def value(self) -> int | float | None:
        """With a doubtful sign taken for a minus."""
        if self.magnitude is None or self.power is None:
            return None
        value = self.magnitude * 10**self.power * (1 if self.sign is Sign.NONE else -1)
        return int(value) if value == int(value) else float(value)

    def unsigned(self) -> "Amount":
        return replace(self, span=self.numeral, sign=Sign.NONE)


def parse_number(text: str, locale: str | None = None) -> int | float | None:
    """One number, perhaps with a sign, a currency, a scale and a unit. Brackets make it negative, as in accounts."""
    text = text.strip()
    amounts = find_amounts(text, locale)
    if len(amounts) == 1 and amounts[0].span[0] == 0 and is_unit(text[amounts[0].span[1] :]):
        return amounts[0].value
    return None


def is_unit(text: str) -> bool:
    return bool(_UNIT.fullmatch(text)) and not {"and", "point"} & set(text.split())


def find_amounts(text: str, locale: str | None = None) -> list[Amount]:
    customs, amounts, taken = read_locale(locale), list[Amount](), 0
    while numeral := NUMERAL.search(text, taken):
        amount = _read(numeral, taken, customs)
        if amounts and (joined := _joined(text, amounts[-1], amount)):
            amounts[-1:] = joined
        else:
            amounts.append(amount)
        taken = amount.span[1]
    return amounts


def _read(numeral: re.Match[str], taken: int, locale: Locale) -> Amount:
    """The amount around a numeral. The text up to `taken` belongs to the amounts before it."""
    text = numeral.string
    lead = _BEFORE.search(text, max(taken, numeral.start() - _REACH), numeral.start())
    assert lead  # all of it is optional
    start, end, sign, currency = lead.start(), numeral.end(), Sign.NONE, (lead["currency"] or "").strip()
    if lead["bracket"]:
        if text.startswith(")", end) and (currency or scale_at(text, end + 1, locale).power):  # $(45), (45) million
            end, sign = end + 1, Sign.MINUS
        else:
            start, currency = numeral.start(), ""
    elif lead["late_minus"] and currency:
        sign = Sign.MINUS
    elif minus := lead["minus"] or lead["late_minus"]:
        sign = leading_minus(_before(text, start), minus)
        start += len(minus) * (sign is Sign.NONE)

    scale = _scale(text, end, currency, locale)
    end = tail.end() if (tail := _AFTER.match(text, scale.end)) else scale.end
    if sign is Sign.NONE:
        (start, end), sign = _outer_sign(text, start, end)

    comma = scale.decimal_comma or locale.decimal_comma
    if not scale.decimal_comma and currency in ("$", "£") and "," in numeral[0]:
        comma = False  # whatever the locale, $1,250 is no dollar and a quarter
    unsettled = locale == Locale() and not scale.power and _EUROS_EITHER_WAY.match(text, start, end)
    magnitude = None if unsettled or _is_fragment(numeral) else numeral_value(numeral, comma)
    return Amount((start, end), numeral.span(), magnitude, scale.power, sign)


def _scale(text: str, start: int, currency: str, locale: Locale) -> Scale:
    if letter := SCALE_LETTER.match(text, start):
        tail = _AFTER.match(text, letter.end())
        return letter_scale(letter, currency or (tail and tail["currency"]) or "") or Scale(start)
    scale = scale_at(text, start, locale)
    unknown = scale.end == start and not _AFTER.match(text, start) and _UNKNOWN_SCALE.match(text, start)
    return Scale(unknown.end(), None) if unknown else scale


def _outer_sign(text: str, start: int, end: int) -> tuple[Span, Sign]:
    """A sign that stands apart from the amount or encloses it, and the span that takes it in."""
    before, inside, after = _before(text, start), text[start:end], text[end : end + _REACH]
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
        return (start, end), Sign.NONE
    return (start, end) if sign is Sign.NONE else span, sign


def _before(text: str, start: int) -> str:
    return text[max(start - _REACH, 0) : start]


def _is_fragment(numeral: re.Match[str]) -> bool:
    text, (start, end) = numeral.string, numeral.span()
    began = any(match.end() == start for match in _BEGAN.finditer(text, max(start - _REACH, 0), end))
    in_fraction = any(re.compile(_FRACTION).match(text, at) for at in (start, max(start - 2, 0)))
    return began or in_fraction or bool(_GOES_ON.match(text, end))


def _joined(text: str, first: Amount, second: Amount) -> list[Amount]:
    """What stands for two neighbours that cannot be read apart, else nothing."""
    gap, bare = text[first.span[1] : second.span[0]], second.span[0] == second.numeral[0]
    smaller = first.power and second.power and second.power < first.power
    if first.power != 0 and bare and (not gap or (gap == " " and smaller)):  # 3万5, and 2 lakh 50 thousand
        return [Amount((first.span[0], second.span[1]), (first.numeral[0], second.numeral[1]), None, second.power)]
    rises = first.magnitude is not None and second.magnitude is not None and first.magnitude < second.magnitude
    if first.power == 0 and second.power != 0 and rises and _RANGE.fullmatch(gap):  # 3 to 5 million
        return [replace(first, power=None), second]
    return []
