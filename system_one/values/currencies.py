"""The signs, codes and names of currencies, and what each says of how an amount is written."""

import re
from dataclasses import dataclass

from system_one.values.cldr_amounts import CURRENCIES
from system_one.values.tables import Lexicon
from system_one.values.visible import FIXED_SPACE
from system_one.values.words import UNSPACED


@dataclass(frozen=True)
class Currency:
    """Each is None where the currencies that share the sign, or their countries, differ."""

    sign: str = ""
    decimals: int | None = None
    decimal_comma: bool | None = None
    day_first: bool = False
    """Whether the countries that use it write the day before the month, if they do not begin with the year."""
    is_sure: bool = True
    """Whether it could be nothing else, as R, KM and PEN could."""


_CLDR = {
    name.replace("_", space): customs
    for customs, names in CURRENCIES.items()
    for name in names.split()
    for space in (" ", FIXED_SPACE)
}
# What people write for the currency of each code, and CLDR does not.
_OTHER_SIGNS = {
    "IDR": "Rp. RP RP.",
    "INR": "Rs RS RS. rs rs. inr ₨ रु रु.",
    "KES": "KSh KSH Kshs",
    "CHF": "Fr. SFr. chf",
    "CNY": "RMB",
    "JPY": "円",
    "KRW": "원",
    "RUB": "руб руб.",
    "UAH": "грн",
    "VND": "đ VNĐ",
    "TRY": "TL",
    "USD": "usd U$S",
    "EUR": "eur Eur",
    "GBP": "gbp",
}
_CUSTOMS = _CLDR | {sign: _CLDR[code] for code, signs in _OTHER_SIGNS.items() for sign in signs.split()}
_ALSO_WORDS = "ALL AMD BAM BOB COP CUP GEL KGS MAD MOP PEN PHP SOS TOP TRY RP RP. Fr."
_SURE_LETTERS = "RM Rp Rp. Rs Rs. RS RS. rs. kr kr. Ksh KSh Kshs USh TSh TL usd eur Eur gbp chf inr SFr."


def _is_sure(sign: str) -> bool:
    if re.fullmatch("[A-Z]{3,4}", sign):
        return sign not in _ALSO_WORDS.split()
    return not re.fullmatch("[A-Za-z./]+", sign) or sign in _SURE_LETTERS.split()


_SIGNS = Lexicon({sign: Currency(sign, *customs, _is_sure(sign)) for sign, customs in _CUSTOMS.items()})
# Countries put letters of their own before a sign, as in the Z$ of Zimbabwe.
_LETTERED = re.compile(r"(?<![A-Za-z])[A-Z]{1,3}[$£¥]\Z")
_LETTER = re.compile(rf"[^\W\d_{UNSPACED}]")
MONEY_WORD = re.compile(
    r"(?:dollars?|d[oó]lar(?:es)?|bucks|euros?|pounds?|rupees?|yen|yuan|francs?|franken|pesos?|reais|ringgit|rupiah"
    r"|kron(?:or|er|en)|rand|rubles?|рубл(?:ь|я|ей)|евро)\b",
    re.IGNORECASE,
)


def currency_before(text: str, end: int) -> Currency | None:
    """The one whose sign ends there."""
    found = None
    for sign in _SIGNS.ending_at(text, end):
        if not _cuts_word(text, end - len(sign)):
            found = _SIGNS.meanings[sign]
            break
    lettered = _LETTERED.search(text, max(end - 4, 0), end)
    if lettered and len(lettered[0]) > len(found.sign if found else ""):
        return Currency(lettered[0])
    return found


def currency_after(text: str, start: int) -> Currency | None:
    """The one whose sign or name starts there. After a number, what may as well be a unit is taken for one."""
    if word := MONEY_WORD.match(text, start):
        return Currency(word[0])
    for sign in _SIGNS.starting_at(text, start):
        if _SIGNS.meanings[sign].is_sure and not _cuts_word(text, start + len(sign)):
            return _SIGNS.meanings[sign]
    return None


def _cuts_word(text: str, at: int) -> bool:
    return at > 0 and bool(_LETTER.match(text, at - 1) and _LETTER.match(text, at))
