"""How many rows are read at once. More of them sort into fuller batches, and fewer show and save progress sooner."""

from collections.abc import Iterable, Iterator
from contextlib import suppress
from itertools import chain, islice

from system_one.data.requests import Row
from system_one.engine import SystemOne
from system_one.runtime.caches import Memo

FEWEST_ROWS, MOST_ROWS = 64, 4096
CHUNK_WORK = 5 * 10**11  # in tokens times weights: a few seconds of one core


def check_batch_size(size: int | None) -> None:
    if size is not None and size < 1:
        raise ValueError(f"'batch_size' must be at least 1, not {size!r}.")


def rows_at_once(engine: SystemOne, rows: Iterable[Row], windows: bool | None = None) -> int:
    """It goes by the first rows and never by a stopwatch, so that the same rows are always rounded alike."""
    first = list(islice(rows, FEWEST_ROWS + 1))
    if len(first) <= FEWEST_ROWS or any(row.media for row in first):
        return FEWEST_ROWS
    weights = _weights_a_token(engine)
    work, match = 0, Memo(engine.match, id)
    for row in first:
        with suppress(ValueError):  # answering it gives the error
            work += weights * engine.prepare(row.state, match(row.questions), windows=windows).tokens_laid_out
        if work > CHUNK_WORK:
            return FEWEST_ROWS
    return min(len(first) * CHUNK_WORK // max(work, 1), MOST_ROWS)


def in_chunks(
    engine: SystemOne, rows: Iterable[Row], size: int | None, windows: bool | None = None
) -> Iterator[list[Row]]:
    """Of `size` rows each, and by default of `rows_at_once`."""
    stream = iter(rows)
    if size is None:
        first = list(islice(stream, FEWEST_ROWS + 1))
        size, stream = rows_at_once(engine, first, windows), chain(first, stream)
    while chunk := list(islice(stream, size)):
        yield chunk


def _weights_a_token(engine: SystemOne) -> int:
    """Not those of the vocabulary, in which a token is only looked up. They are half of a small model's."""
    vocabulary = getattr(engine.model.config.get_text_config(), "vocab_size", None)
    return sum(weight.numel() for weight in engine.model.parameters() if vocabulary not in weight.shape)
