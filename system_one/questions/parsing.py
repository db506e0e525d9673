"""Strict reading of numbers and dates. What could mean two things means nothing."""

from system_one.questions.amounts import find_amounts, parse_number
from system_one.questions.dates import find_dates, parse_date
from system_one.questions.words import Span

__all__ = ["find_dates", "find_numbers", "parse_date", "parse_number"]


def find_numbers(text: str) -> list[Span]:
    """The spans that look like numbers, with their signs, currencies, scales and accounting brackets."""
    return [amount.span for amount in find_amounts(text)]
