"""What a text's own words say of how it writes numbers and dates."""

import re

_ENGLISH = """
    the and with from this that these those you your our their his her its it they she were has have been which what
    there about than would should could how much many into under after before each please thank thanks dear
    amount balance bill bonus cash cashier cost costs count deposit discount earnings employees fee
    fees income invoice item items loan loss miles month number order owe owes paid pay payment people pieces price
    profit purchase qty quantity receipt refund rent revenue salary sales savings shares shipping sold spent tax units
    value weight worth year years days hours pounds issued born
    area customers height length population size staff stock users views
"""
# Dutch, German and the Nordic languages have some of these too, so they count only beside one of the others.
_SHARED = "a an are as at be by charge due for he i in is of on or to total was we will"
_SURE, _ALSO = frozenset(_ENGLISH.split()), frozenset(_SHARED.split())
_PAST_TENSE = re.compile(r"[a-z]{3,}(?<!i)(?<!ust)ed")
_LEAST_SHARE = 0.1  # so that a brand or a quoted title does not make a text English

# Hebrew, the scripts of India, Thai, Japanese, Chinese and Korean
_POINT_SCRIPTS = re.compile(r"[\u05d0-\u05ea\u0900-\u0e7f\u3040-\u30ff\u3400-\u9fff\uac00-\ud7a3]")


def is_english(text: str) -> bool:
    words = re.findall(r"[^\W\d_]+", text.lower())
    sure = sum(word in _SURE or bool(_PAST_TENSE.fullmatch(word)) for word in words)
    return sure > 0 and sure + sum(word in _ALSO for word in words) >= _LEAST_SHARE * len(words)


def writes_decimal_point(text: str) -> bool:
    """Whether its language surely does."""
    letters = len(re.findall(r"[^\W\d_]", text))
    return len(_POINT_SCRIPTS.findall(text)) > _LEAST_SHARE * letters or is_english(text)
