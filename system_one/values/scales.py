"""The words and letters that multiply the number before them."""

import re
from collections import defaultdict
from dataclasses import dataclass
from functools import cache

from system_one.values.cldr_amounts import SCALES
from system_one.values.locales import Locale
from system_one.values.tables import Lexicon, rows_by_language, words_in
from system_one.values.visible import folded
from system_one.values.words import MARKS, UNSPACED

# Each power of ten with its words, in the languages that write a decimal point and in those that write a comma.
_POINT_WORDS = {
    2: "hundreds? सौ",
    3: "thousands? thou grand(?!\\stotal) हज़ार हजार হাজার ألف الف آلاف هزار אלף אלפים ribu libo "
    "ஆயிரம் వేలు ಸಾವಿರ ആയിരം હજાર ہزار",
    5: "lakhs? lacs? लाख লাখ লক্ষ لاکھ லட்சம் లక్షలు ಲಕ್ಷ ലക്ഷം લાખ ਲੱਖ",
    6: "millions? mn mln मिलियन مليون ملايين ملیون میلیون מיליון milyon",
    7: "crores? करोड़ करोड कोटी কোটি کروڑ கோடி కోట్లు ಕೋಟಿ കോടി કરોડ ਕਰੋੜ",
    9: "billions? bn bln अरब مليار مليارات میلیارد מיליארד",
    12: "trillions? tn trn trln tln",
    15: "quadrillions?",
}
_COMMA_WORDS = {
    2: "hundert honderd",
    3: "tausend tsd mille mila milliers? duizend tusen tusind tuhat(?:ta)? tys tysi[ąę]c[ey]? tisíce? ezer тыс тис "
    "тысяч[аи]? тисяч[аі]? хиляди χιλιάδες nghìn ngàn rb tkr teur tūkst tisuć[aeu] hiljad[aeu]",
    6: "millionen millioner mio mill[oó]n(?:es)? milh(?:ão|ões) milion[eiy]? milion[oó]w milionů milioane miljoen "
    "miljon(?:er)? miljoonaa? millió млн миллион(?:а|ов)? мільйон(?:и|ів)? εκατομμύρι[αο] juta jt triệu mkr meur",
    9: "milliard(?:en?|er|s)? mrd mld mdr miliard[eioy]? miliardów miljard(?:er|ia)? milliárd milyar miliar "
    "bilh(?:ão|ões) млрд миллиард(?:а|ов)? мільярд(?:и|ів)? δισεκατομμύρι[αο] tỷ tỉ",
    12: "billionen bill[oó]n(?:es)? biljoen trilh(?:ão|ões) trilyon triliun трлн триллион(?:а|ов)?",
}
# These have several values, or only look like a scale.
_UNSURE_WORDS = (
    r"dozens? doz dutzend douzaines? docenas? mil mill milj mlns mds? bil bio bi tri trill? bin mia cr "
    r"lk arab kharab myriads? mdp mdd εκατ δισ χιλ [a-z]{1,12}illions? "
    r"लाखों करोड़ों खरब lpa gross(?=\sof) score(?=\s(?:of|and|years)) mlrd bilj "
    r"\((?:in\s)?(?:thousand|[mb]illion|lakh|crore)s?\) "
    r"(?:[mb]|tr|quadr)il+[ijyh]{0,2}(?:[oóöu]+e?n|[aá]rd|ão|ões)\w{0,3} "
    r"(?:м|б|тр)[иі]л+[иіь]?[йј]?(?:он|[ая]рд)\w{0,3}"
)
# These need no space after them. 千克 and its like are units.
_SIGNS = {
    1: "十(?=[万萬亿億]) 십(?=[만억])",
    2: "百(?![分帕]) 백 ร้อย",
    3: "千(?![克米瓦卡焦伏赫]) 천 พัน",
    4: "万 萬 만 หมื่น",
    5: "แสน",
    6: "ล้าน",
    8: "亿 億 억",
    None: "兆 조 [多余餘][万萬亿億] (?<=[百千万萬亿億])[一二两三四五六七八九半]",
}
_LETTERS = {"k": 3, "m": 6, "mi": 6, "mm": 6, "b": 9, "g": 9, "t": 12, "tr": 12, "l": 5, "cr": 7}

_END = rf"(?![^\W\d_{UNSPACED}]|{MARKS})"
# The next line may hold the scale if it goes on with a sentence, but not if it is another field or item.
_GAP = r"(?:[^\S\n\t]{1,2}|\n(?![^\n]{0,24}:)(?=(?-i:[^A-Z])|[mb]illion)|-)?"
_IN_A_NAME = r"(?<=\s.)(?:[-&'’]\w| shirt|/c\b)"  # a £5 M&S voucher, a $5 T-shirt
SCALE_LETTER = re.compile(rf"(?P<gap>[^\S\n\t]?)(?P<letter>{'|'.join(_LETTERS)})(?!\w|{_IN_A_NAME})", re.IGNORECASE)
_WORD_GAP, _WORD_END = re.compile(r"[^\S\n\t]{0,2}"), re.compile(_END)
_CLDR_ROWS = rows_by_language(SCALES)
_ORDINARY_WORDS = ("mile", "miles", "mano", "ming", "kuma<")
_NOUN = re.compile(r" (?!(?:a|and|at|by|each|for|from|in|last|of|on|per|this|to)\b)[^\W\d]")
_COUNTED = re.compile(r" (?:people|users|views|units|shares|customers|followers|downloads|copies|tonnes)\b")


def _any_of(words: str, end: str = _END) -> re.Pattern[str]:
    return re.compile(rf"{_GAP}(?:{'|'.join(words.split())}){end}", re.IGNORECASE)


_WORDS = [
    (_any_of(r"mil\s(?:millones|milhões)"), 9, True),
    *((_any_of(words), power, False) for power, words in _POINT_WORDS.items()),
    *((_any_of(words), power, True) for power, words in _COMMA_WORDS.items()),
    *((_any_of(signs, end=""), power, False) for power, signs in _SIGNS.items()),
    (_any_of(_UNSURE_WORDS), None, False),
]


@dataclass(frozen=True)
class Scale:
    end: int
    power: int | None = 0
    """None where there is a scale, or may be one, and its value is not sure."""
    decimal_comma: bool = False
    """Whether its language writes one."""


def scale_at(text: str, start: int, locale: Locale) -> Scale:
    """The scale words from `start` on. Several multiply, as in "lakh crore" and 千万."""
    scale = Scale(start)
    while word := _word_at(text, scale.end, locale):
        if word.power is None or scale.power is None or word.power <= scale.power:
            return Scale(word.end, None)
        scale = Scale(word.end, scale.power + word.power, word.decimal_comma)
    return scale


def is_scale_before(text: str, end: int, locale: Locale) -> bool:
    """Swahili and a few others put the word first: elfu 5."""
    before = folded(text[max(end - 24, 0) : end]).rstrip(" ") + "<"
    for lexicon in (_cldr_words(locale.language), _cldr_words(None)):
        for word in lexicon.ending_at(before, len(before)):
            if not before[: -len(word)][-1:].isalpha():
                return True
    return False


def _word_at(text: str, start: int, locale: Locale) -> Scale | None:
    """The longest. The words above outrank those of other languages, and the locale's own must agree with them."""
    common, other = _common_word_at(text, start, locale), _cldr_word_at(text, start, None)
    own = _cldr_word_at(text, start, locale.language) if locale.language not in (None, "en") else None
    if own and common and own.end == common.end and common.power is not None:
        return common if common.power == own.power else Scale(own.end, None)
    # A short word may as well be a unit, as mil is a mile in Sweden.
    if own:
        word = text[start : own.end].strip()
        if len(word) < 4 and not (word == "mil" and locale.language in ("es", "pt")):
            own = Scale(own.end, None)
    if other and len(text[start : other.end].strip()) < 5:
        other = Scale(other.end, None)
    return max(filter(None, (own, common, other)), key=lambda each: each.end, default=None)


def _common_word_at(text: str, start: int, locale: Locale) -> Scale | None:
    for pattern, power, comma in _WORDS:
        if match := pattern.match(text, start):
            word, after = match[0].lower().lstrip("-").strip(), text[match.end() : match.end() + 8]
            return Scale(match.end(), _local_power(word, power, after, locale), comma)
    return None


def _local_power(word: str, power: int | None, after: str, locale: Locale) -> int | None:
    is_continental = locale != Locale() and locale.decimal_comma is not False and locale.language != "en"
    if word.rstrip("s") in ("billion", "trillion", "mn") and is_continental:
        return None  # a German Billion is a million millions, and the French mn is a minute
    if word == "grand" and _NOUN.match(after):
        return None  # 5 grand prizes
    return power


def _cldr_word_at(text: str, start: int, language: str | None) -> Scale | None:
    gap = _WORD_GAP.match(text, start)
    assert gap  # it may be empty
    lexicon = _cldr_words(language)
    for word in lexicon.starting_at(folded(text[gap.end() : gap.end() + lexicon.longest]), 0):
        end = gap.end() + len(word)
        if _WORD_END.match(text, end):
            return Scale(end, lexicon.meanings[word])
    return None


@cache
def _cldr_words(language: str | None) -> Lexicon[int | None]:
    """Its words with their powers. For None, those of every language that are too long to be a unit as well."""
    powers = defaultdict(set)
    for cells in _CLDR_ROWS.values() if language is None else [_CLDR_ROWS.get(language, [])]:
        for power, _, words in (cell.partition(":") for cell in cells):
            for word in words_in(words):
                is_distinct = len(word.rstrip("<")) > (3 if word[0] < "\u0250" else 2) and word not in _ORDINARY_WORDS
                if language or is_distinct:
                    powers[word].add(int(power))
    return Lexicon({word: min(each) if len(each) == 1 else None for word, each in powers.items()})


def letter_scale(match: re.Match[str], currency: str, locale: Locale) -> Scale | None:
    """Beside money a letter is a scale. Elsewhere it may be a unit: metres, kelvins, bytes, tonnes or litres."""
    letter, power = match["letter"], _LETTERS[match["letter"].lower()]
    if letter.lower() in ("l", "cr"):
        sure = currency.lower().startswith(("₹", "rs", "inr", "rupee"))
    elif letter.lower() == "mi":
        sure = currency == "R$"
    elif currency:
        # M is a billion rupiah, B a thousand lira, and T a thousand in 5 T€.
        is_local = currency.lower().startswith(("rp", "idr", "₺", "tl", "try")) and letter.lower() != "k"
        sure = letter.lower() != "g" and not is_local and not (letter == "T" and currency[0] in "€Ek")
    else:
        sure = (letter in "kK" and not match["gap"]) or (power < 12 and bool(_COUNTED.match(match.string, match.end())))
    own = _cldr_words(locale.language).meanings.get(letter.lower(), power) if locale.language else power
    if sure and own == power:
        return Scale(match.end(), power)
    is_unit = letter in ("mm", "mi", "g", "t", "l", "L") or (letter == "m" and match["gap"])
    is_local_scale = locale.language not in (None, "en") and letter.lower() in _cldr_words(locale.language).meanings
    return None if is_unit and not currency and not is_local_scale else Scale(match.end(), None)
