"""The digits or words of a number, without its sign and scale."""

import re
from fractions import Fraction

from system_one.values.words import UNSPACED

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
# The point of "No.5" or "wait...5" is no decimal one.
_DIGITS = (
    r"\d{1,3}(?:[ \u00a0\u2009\u202f'’]\d{3})+(?!\d)(?:[.,]\d+)?|\d+(?:[.,٫٬．]\d+)*"
    rf"|(?<![^\W{UNSPACED}])(?<![.)%])\.\d+"
)
NUMERAL = re.compile(
    rf"(?P<digits>{_DIGITS})(?:[eE](?P<exponent>[-+−]?\d\d?)(?!\w))?"
    rf"|\b(?P<words>(?i:(?:a (?=hun|tho|mil|bil|tri))?{_WORD}(?:(?:{_AND}|[ -]){_WORD})*))"
)

_POINT_FORMS = (
    r"(?P<whole>\d*)(?:\.(?P<fraction>\d+))?",
    r"(?P<whole>(?!0)(?:\d{1,3}(?:,\d{3})+|\d\d?(?:,\d\d)+,\d{3}))(?:\.(?P<fraction>\d+))?",
)
_COMMA_FORM = r"(?P<whole>\d+|(?!0)\d{1,3}(?:\.\d{3})+)(?:,(?P<fraction>\d+))?"
_SPACED_FORM = r"(?P<whole>(?!0)\d{1,3}(?:[^\d.,]\d{3})+)(?:[.,](?P<fraction>\d+))?"
_LONGEST = 100


def numeral_value(numeral: re.Match[str], decimal_comma: bool | None) -> Fraction | None:
    """Where the decimal mark is not known, a value that both marks give."""
    if decimal_comma is None:
        value = numeral_value(numeral, True)
        return value if value == numeral_value(numeral, False) else None
    if len(numeral[0]) > _LONGEST:
        return None
    if numeral["words"]:
        return _from_words(numeral["words"])
    value = _from_digits(numeral["digits"].translate(str.maketrans("٫٬．", ".,.")), decimal_comma)
    return value and value * Fraction(10) ** int((numeral["exponent"] or "0").replace("−", "-"))


def _from_digits(digits: str, decimal_comma: bool) -> Fraction | None:
    """Only the likes of 1.250 and 1,250 fit both ways of writing, so only they depend on `decimal_comma`."""
    forms = (_COMMA_FORM, *_POINT_FORMS) if decimal_comma else (*_POINT_FORMS, _COMMA_FORM)
    for form in (*forms, _SPACED_FORM):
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
