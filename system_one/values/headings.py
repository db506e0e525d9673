"""Labels and headings that scale the figures under them: "Revenue (in thousands): $4,200"."""

import re

from system_one.values.ranges import Span

_CODES = "USD|EUR|GBP|CHF|JPY|CNY|RMB|INR|CAD|AUD|NZD|SGD|HKD|SEK|NOK|DKK|PLN|ZAR|BRL|RM"
_MONEY = rf"(?:[A-Z]{{0,2}}[$€£¥₹]|(?-i:{_CODES})|Rs\.?)"
_SCALE = r"(?:thousands?|[mb]illions?|lakhs?|crores?|milliers|milliards|miles de \w+|millones|tausend|tsd|mio|mrd)\b"
_SHORT = rf"(?:{_MONEY} ?(?:['’]?000s?|k|mm?|mn|bn)\b|['’]000s?\b|000['’]?s\b|(?-i:[TkKM](?:EUR|USD|CHF|SEK|€))(?!\w))"
_HEADING = re.compile(
    rf"[(\[](?:(?:[^\W\d]+ ){{0,4}}(?:in|en) )?(?:{_MONEY} ?(?:in )?)?(?:{_SCALE}|{_SHORT})[^\d()\n]{{0,80}}[)\]]"
    rf"|(?:^|\b(?:amounts|figures|values|numbers|dollars|angaben|beträge)(?: \w+){{0,2}} |{_MONEY} )"
    rf"(?:in|en) (?:{_MONEY} ?)?(?:{_SCALE}|{_SHORT})(?! of (?!(?:\S+ )?(?:dollars|euros|pounds|{_MONEY})))"
    rf"|\b(?:in|en) (?:{_SCALE}|{_SHORT})[^\d\n:]{{0,12}}(?=\n?:)"
    rf"|(?<![\w.,] )(?<![\w.,]){_MONEY}['’]?000\b|[单単單]位[:：] ?(?:人民币)?[千万萬百亿億]",
    re.IGNORECASE | re.MULTILINE,
)
_OWN_FIGURES = re.compile(r"(?:\n?:\s*|[^\d\n]{0,40})[^\d\n]{0,8}\d[^\n]{0,200}")
_FIGURE_BEFORE = re.compile(r"\d ?\Z")


def scaled_parts(text: str) -> list[Span]:
    """In order and apart. A label covers the rest of its line, a heading all that follows, and a footnote all."""
    parts: list[Span] = []
    for heading in _HEADING.finditer(text):
        if line := _OWN_FIGURES.match(text, heading.end()):
            if parts and parts[-1][1] >= heading.start():
                parts[-1] = parts[-1][0], line.end()
            else:
                parts.append((heading.start(), line.end()))
        elif _FIGURE_BEFORE.search(text, max(heading.start() - 2, 0), heading.start()):
            continue  # it is that figure's own scale
        elif re.compile(r"\d").search(text, heading.end()):
            return [*(part for part in parts if part[1] < heading.start()), (heading.start(), len(text))]
        else:
            return [(0, len(text))]
    return parts
