"""A text as a reader sees it: without the marks that only steer its direction, and with one form of each digit."""

import re
import unicodedata
from bisect import bisect_left, bisect_right
from dataclasses import dataclass

from system_one.values.ranges import Span

INVISIBLE = "\u061c\u200b\u200e\u200f\u202a\u202b\u202c\u2066\u2067\u2068\u2069\ufeff"
FIXED_SPACE = "\u00a0"
"""Stands for every space that a typesetter puts inside a number."""

_OTHER_DIGIT = re.compile(r"(?![0-9])\d")
_SAME = str.maketrans("\u2007\u2009\u202f．／％٪＄￡￥￦", f"{FIXED_SPACE * 3}./%%$£¥₩")


@dataclass(frozen=True)
class Visible:
    text: str
    removed: tuple[int, ...]
    """For each character that was left out, where in `text` it stood."""

    @classmethod
    def of(cls, text: str) -> "Visible":
        removed = tuple(mark.start() - count for count, mark in enumerate(re.finditer(f"[{INVISIBLE}]", text)))
        shown = re.sub(f"[{INVISIBLE}]", "", text).translate(_SAME)
        return cls(_OTHER_DIGIT.sub(lambda digit: str(unicodedata.decimal(digit[0])), shown), removed)

    def original(self, span: Span) -> Span:
        """Where a span of `text` is in the text that it was made from."""
        start, end = span
        return start + bisect_right(self.removed, start), end + bisect_left(self.removed, end)


def folded(text: str) -> str:
    """In lower case and with plain spaces, each character in its place. Capitals do not tell Turkish ı from i."""
    return text.replace("İ", "i").lower().replace("ı", "i").replace("ς", "σ").replace(FIXED_SPACE, " ")
