"""Numerals that are only a part of a number, and so must not be taken for its value."""

import re

from system_one.values.figures import Figure
from system_one.values.signs import DASH

_REACH = 24

# 1½, 1/2, 10^6, 5 x 10^3, "two and a half", "half a million", "three eighths", "twenty-first", and a scanner's 1O0.
_FRACTION = r"(?<![\d/])(?:1/[2-8]|2/[35]|3/4|[357]/8|\d?[13579]/(?:16|32|64))(?![\d/])"
_POWER = r"\^|[⁰¹²³⁴⁵⁶⁷⁸⁹⁻]"
_PART = r"third|quarter|fourth|fifth|sixth|seventh|eighth|ninth|tenth|twelfth|\w+teenth|\w+tieth|hundredth|thousandth"
_AND_A_PART = (
    rf"(?i: and (?:a|an|one|two|three)[ -](?:half|{_PART})| y (?:medi[oa]|cuarto|pico)| et (?:demie?|quart)"
    r"| e (?:mei[oa]|mezz[oa])| ?(?:und )?ein ?halb| en een half| с половиной| i pół)"
)
_GOES_ON = re.compile(
    rf" ?[¼-¾⅐-⅞⁄]|(?:[ -]| and ){_FRACTION}|(?<=10)(?:{_POWER})| ?[x×*·] ?10(?:{_POWER})|{_AND_A_PART}"
    rf"|(?<=[A-Za-z])(?i: point [a-z]|[ -](?:half|halves|{_PART})s?\b|(?<=ty)-(?:first|second)\b)"
    rf"| (?!quarters(?! of ))(?:{_PART})s\b| (?:Drittel|Viertel|Fünftel|Achtel|Zehntel|tiers|quarts|tercios|cuartos)\b"
    r"|[.,]?O(?![A-Za-z])|[.,]?OO\b|l\d|分之"
)
_AFTER_SCALE = re.compile(rf"{_AND_A_PART}|半")
_BEGAN = re.compile(
    r"(?i:\b(?:half|quarter|quarter of|third of) (?=a )|\bpoint (?=[a-z]))"
    r"|(?<=[\^⁄])|(?<!\S),(?=\d)|\d[.,]?[Ol](?=\d)|分之"
)
_IN_FRACTION = re.compile(_FRACTION)

_RANGE = re.compile(rf" ?(?:{DASH}|~|到|至) ?| (?:to|and|or|bis|und|à|a|et|y) ")
_CENT_WORD = re.compile(
    r" ?(?:cents?|centimes?|c[eé]ntimos?|centavos?|pence|p|paise|sen|rappen|коп\w*)\b|[角毛分]", re.I
)
_OF_SOMETHING_ELSE = re.compile(r"[/:.,-]\d| ?(?:%|x\b|(?i:days?|weeks?|months?|years?|hours?|minutes?|times)\b)")


def is_fragment(figure: Figure) -> bool:
    text, (start, end) = figure.numeral.match.string, figure.numeral.match.span()
    began = any(match.end() == start for match in _BEGAN.finditer(text, max(start - _REACH, 0), end))
    fractions = (_IN_FRACTION.match(text, at) for at in range(max(start - 3, 0), start + 1))
    in_fraction = any(match and match.end() >= end for match in fractions)
    return began or in_fraction or bool(_GOES_ON.match(text, end) or _AFTER_SCALE.match(text, figure.scale.end))


def are_one_number(first: Figure, second: Figure) -> bool:
    """As in 3万5, "2 lakh 50 thousand" and "7 euros 60"."""
    text, digits = first.numeral.match.string, second.numeral.match[0]
    gap = text[first.span[1] : second.span[0]]
    if second.span[0] != second.numeral.match.start() or len(gap) > len(" and "):
        return False
    if first.scale.power != 0:
        if first.scale.power and second.scale.power:
            return not gap or (gap == " " and second.scale.power < first.scale.power)
        is_remainder = gap == " " and first.span[1] == first.scale.end and re.fullmatch(r"[1-9]\d\d", digits)
        return not gap or bool(is_remainder)
    if not first.currency or re.search(r"[.,]\d\d?\Z", first.numeral.match[0]):
        return False
    if _CENT_WORD.match(text, second.numeral.match.end()):
        return gap in ("", " ", ", ", " and ", " et ", " und ", " y ", " con ", " e ")
    if gap == ". ":  # a scanner's RM 12. 30
        return len(digits) == 2 and text[second.span[1] : second.span[1] + 1] in ("", "\n", "\r")
    # Nobody writes cents after a code, such as EUR.
    ends_in_currency = text.endswith(first.currency.sign, 0, first.span[1]) and not first.currency.sign.isupper()
    is_cents = second.numeral.match["words"] or re.fullmatch(r"\d\d", digits)
    is_bare = second.span == second.numeral.match.span() and not _OF_SOMETHING_ELSE.match(text, second.span[1])
    return gap in ("", " ") and ends_in_currency and bool(is_cents) and is_bare


def may_share_scale(first: Figure, second: Figure) -> bool:
    """As the 3 of "3 to 5 million" does."""
    gap = first.numeral.match.string[first.span[1] : second.span[0]]
    return first.scale.power == 0 and second.scale.power != 0 and bool(_RANGE.fullmatch(gap))
