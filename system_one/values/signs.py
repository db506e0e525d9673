"""Whether a dash or a pair of brackets makes a number negative. That depends on the text around it."""

import re
from enum import Enum

from system_one.values.words import UNSPACED

DASH = "[-−–‐‑‒﹣－]"
_AT_LEAST = r"(?<!\b(?:au|du|al|lo|ao) )(?<!\bpelo )"  # au moins 5, al menos 5
MINUS = rf"{DASH}|− |\b(?i:minus|negative|минус|{_AT_LEAST}(?:moins|menos)) |零下|负|マイナス"
# A dash and a space where a value is due, and the triangles of Japanese accounts, which elsewhere mean a rise.
DOUBTFUL_MINUS = re.compile(rf"(?:(?:[:=]|\b(?:is|was|of|at)) |(?=[▲△]))(?P<mark>{DASH} |[▲△] ?)\Z")

# A range, a date or an id: 5-10, 5%-10%, 5元-10元, A-10, and +/-5.
_JOINS = re.compile(rf"(?:[^\W{UNSPACED}]|[%°)\]]|\d ?[{UNSPACED}$€£]{{1,2}}|\+/?|(?<!\d){DASH}|\b(?:plus|plus or) )\Z")
_AFTER_FIGURE = re.compile(r"[\d%] \Z")
# Where a value is due, brackets are no aside.
_VALUE_IS_DUE = re.compile(r"(?:\A|[:=|\n\t]|  |[\d)] |\b(?:is|was|were|are|of|to|at|from|and|totall?ed) ) *\Z")
# A contract repeats a sum in figures, and accounts put a loss in brackets.
_RESTATED = re.compile(
    r"\b(?:(?:sum|amount|price|fee|payment|deposit|rent|salary|cost|consideration) of|dollars|pounds|euros) \Z",
    re.IGNORECASE,
)
_RATED = re.compile(r"\b(?:tax|vat|[ghps]st|mwst|ust|tva|iva|btw|discount|tip|service|fee|charge|deposit)\.? ?\Z", re.I)
_RESULT = re.compile(r"\b(?:income|loss|earnings|profit|balance|result|flows?|change|margin|eps) of \Z", re.IGNORECASE)


class Sign(Enum):
    NONE = "the marks are not part of the number"
    MINUS = "they make it negative"
    DOUBTFUL = "they may"


def leading_minus(before: str, minus: str, after: str) -> Sign:
    if _JOINS.search(before):
        return Sign.NONE
    opens_aside = re.search(r"[^\W\d] \Z", before) and re.fullmatch(DASH, minus) and minus != "−"
    if opens_aside and re.match(rf"[^\n;{minus}]*[^\W\d]{minus}(?: (?!and |or |und )|[,.;])", after):
        return Sign.NONE  # the plan –$25 a month– suits
    if _AFTER_FIGURE.search(before):  # 10 minus 3, or 5 -10
        return Sign.NONE if minus.endswith(" ") else Sign.DOUBTFUL
    return Sign.MINUS


def trailing_minus(figure: str, after: str) -> Sign:
    """Ledgers write 45.00-, and prose writes "5- or 10-year"."""
    if re.match(rf"\w|{DASH}|>| ?[$€£¥₹]?\.?\d", after):
        return Sign.NONE
    return Sign.MINUS if _has_separator(figure) or re.match(r"\.? *(?:\n|\Z)", after) else Sign.DOUBTFUL


def brackets(before: str, inside: str, after: str) -> Sign:
    """Accounts write "Income: (45.00)", and prose writes "Maria (45) paid the fee ($20)" and "(555) 010-7788"."""
    in_prose = re.match(r" ?[^\W\d]|[.,;:!?]", after)
    if _RESTATED.search(before) or (inside.endswith("%") and _RATED.search(before)):
        return Sign.NONE
    if before.endswith(" of ") and not _RESULT.search(before):
        return Sign.DOUBTFUL
    if _VALUE_IS_DUE.search(before):
        return Sign.DOUBTFUL if inside.isdigit() and re.match(r"[ -]?\w", after) else Sign.MINUS
    if _has_separator(inside) and re.fullmatch(r"[\d.,]+", inside):
        return Sign.DOUBTFUL if in_prose else Sign.MINUS
    return Sign.NONE if in_prose else Sign.DOUBTFUL


def _has_separator(figure: str) -> bool:
    return bool(re.search(r"[.,]\d", figure))
