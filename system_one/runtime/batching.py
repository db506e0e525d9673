"""Grouping rows of tokens into padded batches."""

from collections.abc import Iterable, Iterator, Sized
from typing import TypeVar

Tokens = TypeVar("Tokens", bound=Sized)

# A row may be this much longer than the shortest of its batch.
PADDING_RATIO, PADDING_SLACK = 1.15, 8


def batches_by_length(
    rows: Iterable[Tokens], token_budget: int, most_rows: int | None = None
) -> Iterator[list[Tokens]]:
    """Rows of like length, at most `token_budget` tokens a batch with the padding. A longer row goes alone."""
    batch: list[Tokens] = []
    for row in sorted(rows, key=len):
        if batch and (
            len(row) * (len(batch) + 1) > token_budget
            or len(row) > len(batch[0]) * PADDING_RATIO + PADDING_SLACK
            or len(batch) == most_rows
        ):
            yield batch
            batch = []
        batch.append(row)
    if batch:
        yield batch
