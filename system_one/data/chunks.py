"""How many rows are read at once. More of them sort into fuller batches, and fewer show and save progress sooner."""

from collections.abc import Iterable
from contextlib import suppress
from itertools import islice

from system_one.data.requests import Row
from system_one.engine import SystemOne

FEWEST_ROWS, MOST_ROWS = 64, 1024
CHUNK_WORK = 5 * 10**11  # in tokens times weights: a few seconds of one core


def rows_at_once(engine: SystemOne, rows: Iterable[Row], windows: bool | None = None) -> int:
    """It goes by the first rows and never by a stopwatch, so that the same rows are always rounded alike."""
    first = list(islice(rows, FEWEST_ROWS + 1))
    if len(first) <= FEWEST_ROWS or any(row.media for row in first):
        return FEWEST_ROWS
    weights = sum(weight.numel() for weight in engine.model.parameters())
    work = 0
    for row in first:
        with suppress(ValueError):  # answering it gives the error
            work += weights * engine.prepare(row.state, row.questions, windows=windows).tokens_laid_out
        if work > CHUNK_WORK:
            return FEWEST_ROWS
    return min(len(first) * CHUNK_WORK // max(work, 1), MOST_ROWS)
