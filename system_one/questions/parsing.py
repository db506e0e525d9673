"""Strict reading of numbers and dates. What could mean two things means nothing."""

import re
from datetime import date
from decimal import Decimal

_MONTHS = "january february march april may june july august september october november december".split()  # noqa: SIM905
_SCALES = {"k": 3, "thousand": 3, "grand": 3, "m": 6, "mn": 6, "million": 6, "b": 9, "bn": 9, "billion": 9}
_WORDS = {
    word: value
    for words, values in [
        ("zero one two three four five six seven eight nine ten", range(11)),
        ("eleven twelve thirteen fourteen fifteen sixteen seventeen eighteen nineteen", range(11, 20)),
        ("twenty thirty forty fifty sixty seventy eighty ninety", range(20, 100, 10)),
    ]
    for word, value in zip(words.split(), values, strict=True)
}
_WORD_SCALES = {"thousand": 10**3, "million": 10**6, "billion": 10**9}

_CURRENCY = r"(?:[A-Z]{0,2}[$€£¥₹]|(?:USD|EUR|GBP|JPY|CHF|CAD|AUD|INR|CNY)(?![A-Za-z]))"
_DIGITS = r"(?:\d{1,3}(?:[ \u00a0\u202f'’]\d{3})+(?!\d)(?:[.,]\d+)?|\d+(?:[.,]\d+)*|\.\d+)"
_SCALE = r"(?i:k|m|mn|b|bn| ?(?:thousand|grand|million|billion|bn))\b"
_WORD = rf"(?:{'|'.join([*_WORDS, 'hundred', *_WORD_SCALES])})\b"
_AMOUNT = (
    rf"(?P<sign>[-−+])?(?P<currency>{_CURRENCY} ?)?(?P<late_sign>[-−])?"
    rf"(?:(?P<digits>{_DIGITS})(?P<scale>{_SCALE})?"
    rf"|(?P<words>(?i:(?:a (?=hun|tho|mil|bil))?{_WORD}(?:(?: and |[ -]){_WORD})*)))"
)
_NUMBER = re.compile(rf"{_AMOUNT}(?P<unit> ?(?:{_CURRENCY}|%|°?[^\W\d_]+(?:[ /][^\W\d_]+)?))?")
_NUMBERS_IN_TEXT = re.compile(rf"(?<![\w.,]){_AMOUNT}(?: ?(?:{_CURRENCY}|%))?")

_MONTH = rf"(?P<month>{'|'.join(f'{name[:3]}(?:{name[3:]})?' for name in _MONTHS)}|sept)\b\.?"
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
_TIME_OF_DAY = re.compile(r"[T ]\d\d:\d\d[\d:.]*(?:Z|[+-]\d\d:?\d\d)?$")
_MONTH_FIRST_REGIONS = {"US", "PH"}
_UNSETTLED_REGIONS = {"CA"}


def parse_number(text: str) -> int | float | None:
    """One number, perhaps with a sign, a currency, a scale and a unit. Brackets make it negative, as in accounts."""
    text = text.strip()
    bracketed = text.startswith("(") and text.endswith(")")
    match = _NUMBER.fullmatch(text[1:-1] if bracketed else text)
    if not match or len(text) > 100:
        return None
    unit, scale = (match["unit"] or "").lower().split(), (match["scale"] or "").strip().lower()
    if any(word in (*_WORDS, "hundred", "dozen", "and", "point") or word.rstrip("s") in _WORD_SCALES for word in unit):
        return None  # the "unit" is more of the number
    if scale in ("m", "b") and not (match["currency"] or unit):
        return None  # metres or millions
    value = _from_digits(match["digits"]) if match["digits"] else _from_words(match["words"])
    if value is None:
        return None
    value = value.scaleb(_SCALES.get(scale, 0))
    if bracketed or match["late_sign"] or match["sign"] in ("-", "−"):
        value = -value
    return int(value) if value == int(value) else float(value)


def _from_digits(digits: str) -> Decimal | None:
    """A lone point is decimal. A lone comma groups thousands where it can (1,250), and is decimal elsewhere (12,5)."""
    for pattern in (
        r"(?P<whole>\d*)(?:\.(?P<fraction>\d+))?",
        r"(?P<whole>[1-9]\d{0,2}(?:,\d{3})+|[1-9]\d?(?:,\d\d)+,\d{3})(?:\.(?P<fraction>\d+))?",
        r"(?P<whole>\d+|[1-9]\d{0,2}(?:\.\d{3})+)(?:,(?P<fraction>\d+))?",
        r"(?P<whole>[1-9]\d{0,2}(?:[^\d.,]\d{3})+)(?:[.,](?P<fraction>\d+))?",
    ):
        if match := re.fullmatch(pattern, digits):
            return Decimal(f"0{''.join(filter(str.isdigit, match['whole']))}.{match['fraction'] or 0}")
    return None


def _from_words(words: str) -> Decimal | None:
    total, group, room, last_scale = 0, 0, 100, 10**12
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
    return Decimal(total + group)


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
            month = match["month"].lower()
            number = int(month) if month.isdigit() else [name[:3] for name in _MONTHS].index(month[:3]) + 1
            return _iso(int(match["year"]), number, int(match["day"]))
    return None


def _day_first(context: str, locale: str | None) -> bool | None:
    if locale:
        language, _, region = locale.replace("_", "-").upper().partition("-")
        if region not in _UNSETTLED_REGIONS and (region or language != "EN"):
            return region not in _MONTH_FIRST_REGIONS
    pairs = [(int(match["first"]), int(match["second"])) for match in _NUMERIC_DATE.finditer(context)]
    orders = {first > 12 for first, second in pairs if (first > 12) != (second > 12)}
    return orders.pop() if len(orders) == 1 else None


def _iso(year: int, month: int, day: int) -> str | None:
    try:
        return date(year, month, day).isoformat()
    except ValueError:
        return None


def find_numbers(text: str) -> list[tuple[int, int]]:
    """The spans that look like numbers, with their signs, currencies and accounting brackets."""
    spans = [match.span() for match in _NUMBERS_IN_TEXT.finditer(text)]
    return [(a - 1, b + 1) if text[a - 1 : a] + text[b : b + 1] == "()" else (a, b) for a, b in spans]


def find_dates(text: str) -> list[tuple[int, int]]:
    return sorted(match.span() for pattern in (_NUMERIC_DATE, *_DATES) for match in pattern.finditer(text))
