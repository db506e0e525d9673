"""Where a span may begin and end without cutting a word or a number in two."""

import re

# Scripts written without spaces break after every character.
UNSPACED = r"\u0e00-\u0e7f\u3040-\u30ff\u3400-\u9fff"
MARKS = r"[\u0300-\u036f\u0900-\u0dff]"

# Letters part from digits, as in "800GBP". The "n" of a JSON state's "\n" belongs to no word.
_UNBROKEN = re.compile(rf"\\[nrt]|\d+(?:[.,]\d+)*|(?:[^\W\d_{UNSPACED}]|{MARKS})+")


def to_whole_words(text: str, span: tuple[int, int]) -> tuple[int, int]:
    """`span`, widened over the rest of any word or number that it cuts."""
    start, end = span
    for match in _UNBROKEN.finditer(text):
        if match.start() < span[1] and span[0] < match.end():
            start, end = min(start, match.start()), max(end, match.end())
    return start, end
