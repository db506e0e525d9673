"""Ranges of characters in a text."""

Span = tuple[int, int]
"""The first character, and the one after the last."""


def overlaps(span: Span, others: list[Span]) -> bool:
    return any(start < span[1] and span[0] < end for start, end in others)
