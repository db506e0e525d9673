"""Whether a plain space groups one number's digits, as in "Total: 2 500.00", or parts a quantity from its price."""

import re
from dataclasses import dataclass
from functools import cached_property

from system_one.values.currencies import currency_before
from system_one.values.locales import Locale
from system_one.values.numerals import NUMERAL
from system_one.values.visible import FIXED_SPACE

_REACH = 24
# The digits end a date, a time or a code: 14/10/25 100.00, A4 500.
_ENDS_SOMETHING = re.compile(r"(?:\d[/:.-]|[A-Za-z]|[A-Za-z]-)\Z")
_NUMBERED = re.compile(
    r"(?:#|\b(?:room|no|nr|n°|number|page|item|line|pos|table|flat|suite|unit|seat|gate|floor|size|model|week|day"
    r"|zimmer|raum|chambre|salle|habitación)\b\.?|\bqty[.:]?) ?\Z",
    re.IGNORECASE,
)
_VALUE_IS_DUE = re.compile(
    r"(?:[:=(+−]|-|\b(?:is|was|of|for|to|at|about|costs?|paid|pay|(?:sub)?total|sum|amount|due|balance"
    r"|summe|ttc|ht|payer)\b) *\Z",
    re.IGNORECASE,
)
_QUANTITY_HEADING = re.compile(
    r"\b(?:qty|qnty|quantity|units|hours|hrs|menge|anzahl|qté|quantité|cantidad|cant|qtd|quantità|aantal|antal|ilość)\b"
    r"(?![.:]* *\d)",
    re.IGNORECASE,
)
_NEXT_CELL = re.compile(r" +[^\w\s]? ?(?P<cell>\d{1,3}(?:[ ,.]\d{3}){1,4}(?:[.,]\d\d)?(?!\d)|\d{1,15}(?:[.,]\d\d)?)")
_SPACES_GROUP = re.compile(rf"\d(?: 0\d\d|{FIXED_SPACE}\d{{3}})(?!\d)")
_OTHERS_GROUP = re.compile(r"\d(?:[.,']\d{3}|\d{3})[.,]\d\d(?![.,]?\d)")


@dataclass(frozen=True)
class Numeral:
    match: re.Match[str]
    is_one: bool = True
    """False if it may as well be two numbers."""


class Columns:
    def __init__(self, text: str, locale: Locale) -> None:
        self.text, self.locale = text, locale
        self._cells_end = 0  # past the start of the last price that a product gave away

    def next_numeral(self, start: int) -> Numeral | None:
        """The first from `start` on. Of digits that turn out to be several cells, that is the first cell."""
        match = NUMERAL.search(self.text, start)
        if not match or " " not in (match["digits"] or ""):
            return match and Numeral(match)
        is_one = self._is_one(match)
        if is_one is not False:
            return Numeral(match, is_one=bool(is_one))
        cell = NUMERAL.match(self.text, match.start(), self.text.index(" ", match.start()))
        return cell and Numeral(cell)

    def _is_one(self, match: re.Match[str]) -> bool | None:
        text, start = self.text, match.start()
        before = text[max(start - _REACH, 0) : start]
        first, rest = match["digits"].split(" ", 1)
        currency = currency_before(before, len(before.rstrip(f" {FIXED_SPACE}")))
        if start < self._cells_end or first.startswith("0") or (_ENDS_SOMETHING.search(before) and not currency):
            return False
        if rest.startswith("0"):  # which no number of its own does
            return True
        if self._multiplies(first, rest, match.end()):
            self._cells_end = start + len(first) + 2
            return False
        if _NUMBERED.search(before):
            return None
        is_money = currency and (currency.is_sure or currency.sign == "R")
        if _VALUE_IS_DUE.search(before) or (is_money and not re.search(r"\d ?\D{1,3} \Z", before)):
            return True
        has_comma = bool(self.locale.decimal_comma or re.search(r",\d\d?\Z", rest))
        if start > self._table_start:
            # Where a comma is the decimal mark, spaces often group. After another cell, the quantity may be past.
            may_group = self._spaces_group or (not self._others_group and (has_comma or re.search(r"\d +\Z", before)))
            return None if may_group else False
        if self._others_group and not self._spaces_group:
            return False if re.search(r"[.,]\d\d\Z", rest) else None
        if self._spaces_group or has_comma:
            return True
        stands_alone = not before.strip() and not re.search(r"\d", text[match.end() : match.end() + _REACH])
        return stands_alone or None

    def _multiplies(self, first: str, rest: str, end: int) -> bool:
        """As a quantity and a price do to the cell after them."""
        if not first.isdigit():
            return False
        price, _, total = rest.partition(" ")
        if not total and (following := _NEXT_CELL.match(self.text, end)):
            total = following["cell"]
        return bool(total) and int(first) * _cents(price) == _cents(total)

    @cached_property
    def _table_start(self) -> int:
        heading = _QUANTITY_HEADING.search(self.text)
        return heading.end() if heading else len(self.text)

    @cached_property
    def _spaces_group(self) -> bool:
        return bool(_SPACES_GROUP.search(self.text))

    @cached_property
    def _others_group(self) -> bool:
        return bool(_OTHERS_GROUP.search(self.text))


def _cents(cell: str) -> int:
    digits = int(re.sub(r"\D", "", cell)[:_REACH])
    return digits if re.search(r"[.,]\d\d\Z", cell) else digits * 100
