"""Where a span may begin and end without cutting a word or a number in two."""

import re

from system_one.values.ranges import Span

# Scripts written without spaces break after every character.
UNSPACED = r"\u0e00-\u0e7f\u3040-\u30ff\u3400-\u9fff"
MARKS = r"[\u0300-\u036f\u0900-\u0dff]"
# A grade, a blood group or a language is another one without its sign: BBB-, O+, C#.
GRADED = r"\b[A-DFO]{1,3}(?:\+\+?|[-−#])(?![-−+#\w])"

# Letters part from digits, as in "800GBP". The "n" of a JSON state's "\n" belongs to no word.
_UNBROKEN = re.compile(rf"\\[\\nrt]|{GRADED}|\d+(?:[.,]\d+)*|(?:[^\W\d_{UNSPACED}]|{MARKS})+")


def to_whole_words(text: str, span: Span) -> Span:
    """`span`, widened over the rest of any word or number that it cuts."""
    start, end = span
    for match in _UNBROKEN.finditer(text):
        if match.start() < span[1] and span[0] < match.end():
            start, end = min(start, match.start()), max(end, match.end())
    return start, end


def find_whole(part: str, text: str, flags: int = 0) -> list[Span]:
    """The places where `text` says `part` as whole words: "Al" is not in "Also", 12 in 12.50, nor C in C#."""
    letter = rf"[^\W{UNSPACED}]"
    opening = rf"(?<!{letter})" * bool(re.match(letter, part)) + r"(?<!\d[.,])" * part[:1].isdigit()
    closing = rf"(?!{letter})" * bool(re.match(letter, part[-1:])) + r"(?![.,]\d)" * part[-1:].isdigit()
    closing += r"(?!#|\+\+)" * part[-1:].isalpha()
    return [match.span() for match in re.finditer(opening + re.escape(part) + closing, text, flags)]
