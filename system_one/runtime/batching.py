"""Grouping rows of tokens into padded batches."""

import math
from collections.abc import Iterable, Iterator, Sized
from typing import TypeVar

Tokens = TypeVar("Tokens", bound=Sized)

# A row may be this much longer than the shortest of its batch.
PADDING_RATIO, PADDING_SLACK = 1.15, 8


def batches_by_length(
    rows: Iterable[Tokens], token_budget: int, most_rows: int | None = None, most_padding: float = math.inf
) -> Iterator[list[Tokens]]:
    """Rows of like length, at most `token_budget` tokens a batch with the padding. A longer row goes alone.

    `most_padding` is in tokens for a whole batch. When it is small and the rows are many, most batches need none.
    """
    batch: list[Tokens] = []
    shortest = filled = 0
    for row in sorted(rows, key=len):
        width = len(row)
        if batch and (
            width * (len(batch) + 1) > token_budget
            or width > shortest * PADDING_RATIO + PADDING_SLACK
            or width * len(batch) - filled > most_padding
            or len(batch) == most_rows
        ):
            yield batch
            batch = []
        if not batch:
            shortest, filled = width, 0
        batch.append(row)
        filled += width
    if batch:
        yield batch
