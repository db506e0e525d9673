"""The digits or words of a number, without its sign and scale."""

import re
from fractions import Fraction

from system_one.values.visible import FIXED_SPACE
from system_one.values.words import MARKS, UNSPACED

_WORDS = {
    word: value
    for words, values in [
        ("zero one two three four five six seven eight nine ten", range(11)),
        ("eleven twelve thirteen fourteen fifteen sixteen seventeen eighteen nineteen", range(11, 20)),
        ("twenty thirty forty fifty sixty seventy eighty ninety", range(20, 100, 10)),
    ]
    for word, value in zip(words.split(), values, strict=True)
}
_WORD_SCALES = {"thousand": 10**3, "million": 10**6, "billion": 10**9, "trillion": 10**12}

_WORD = rf"(?:{'|'.join([*_WORDS, 'hundred', *_WORD_SCALES])})\b"
_AND = r"(?:(?<=dred|sand|lion) and )"
_ONLY_GROUPING = f" {FIXED_SPACE}'’٬،⹁"
# The point of "No.5" or "wait...5" is no decimal one. Groups of two digits are found whole, and not read.
_DIGITS = (
    rf"\d{{1,3}}(?:[{_ONLY_GROUPING}]\d{{3}}(?!\d)){{1,40}}(?:[.,٫]\d+)?"
    rf"|\d\d?(?:{FIXED_SPACE}\d\d(?!\.?\d)){{1,40}}(?:,\d+)?|\d+(?:[.,٫٬]\d+)*"
    rf"|(?<![^\W{UNSPACED}])(?<![.)%/])(?<!{MARKS})\.\d+"
)
NUMERAL = re.compile(
    rf"(?P<digits>{_DIGITS})(?:[eE](?P<exponent>[-+−]?\d\d?)(?!\w))?"
    rf"|\b(?P<words>(?i:(?:a (?=hun|tho|mil|bil|tri))?{_WORD}(?:(?:{_AND}|[ -]){_WORD})*))"
)

_POINT_FORMS = (
    r"(?P<whole>\d*)(?:\.(?P<fraction>\d+))?",
    r"(?P<whole>(?!0)(?:\d{1,3}(?:,\d{3})+|\d\d?(?:,\d\d)+,\d{3}))(?:\.(?P<fraction>\d+))?",
)
_COMMA_FORMS = (r"(?P<whole>\d+|(?!0)\d{1,3}(?:\.\d{3})+)(?:,(?P<fraction>\d+))?",)
_PLAIN_FORM = rf"(?P<whole>\d+|(?!0)\d{{1,3}}(?:[{_ONLY_GROUPING}]\d{{3}})+)(?:[.,٫](?P<fraction>\d+))?"
_EITHER_WAY = re.compile(r"[1-9]\d{0,2}([.,])\d{3}")
_LONGEST = 100


def open_mark(numeral: re.Match[str]) -> str | None:
    """The mark of the likes of 1.250 and 1,250, which alone fit both ways of writing."""
    match = _EITHER_WAY.fullmatch(numeral[0])
    return match[1] if match else None


def numeral_value(numeral: re.Match[str], decimal_comma: bool | None) -> Fraction | None:
    """`decimal_comma` matters only to one with an `open_mark`."""
    if len(numeral[0]) > _LONGEST or (decimal_comma is None and open_mark(numeral)):
        return None
    if numeral["words"]:
        return _from_words(numeral["words"])
    if numeral["exponent"]:  # the one mark of 1,234E5 is a decimal one
        decimal_comma = "," in numeral["digits"]
    value = _from_digits(numeral["digits"], bool(decimal_comma))
    return value and value * Fraction(10) ** int((numeral["exponent"] or "0").replace("−", "-"))


def _from_digits(digits: str, decimal_comma: bool) -> Fraction | None:
    forms = (*_COMMA_FORMS, *_POINT_FORMS) if decimal_comma else (*_POINT_FORMS, *_COMMA_FORMS)
    for form in (*forms, _PLAIN_FORM):
        if match := re.fullmatch(form, digits):
            return Fraction(f"0{''.join(filter(str.isdigit, match['whole']))}.{match['fraction'] or 0}")
    return None


def _from_words(words: str) -> Fraction | None:
    total, group, room, last_scale = 0, 0, 100, 10**15
    for word in re.split(r" and |[ -]", re.sub(r"^a ", "one ", words.lower())):
        if word in _WORDS and _WORDS[word] < room:
            group += _WORDS[word]
            room = 10 if _WORDS[word] >= 20 else 0
        elif word == "hundred" and 0 < group < 100:
            group, room = group * 100, 100
        elif group and _WORD_SCALES.get(word, last_scale) < last_scale:
            last_scale = _WORD_SCALES[word]
            total, group, room = total + group * last_scale, 0, 100
        else:
            return None
    return Fraction(total + group)
