"""The padded size of a batch. Compiled, it is one of a few, because a CUDA graph is recorded for each."""

from collections.abc import Sequence
from dataclasses import dataclass

BUCKETS_PER_DOUBLING = 8  # so a long side grows by an eighth at most
WIDTH_STEP = 8  # attention kernels want a mask's rows aligned


@dataclass(frozen=True)
class Shape:
    rows: int
    width: int

    @classmethod
    def around(cls, rows: Sequence[Sequence[int]], bucketed: bool = False, context: int | None = None) -> "Shape":
        """Padding never reaches past `context`, where a backbone may have no positions."""
        width = max(map(len, rows))
        if not bucketed:
            return cls(len(rows), width)
        wider = bucket(width, WIDTH_STEP)
        return cls(bucket(len(rows)), context if context and width <= context < wider else wider)

    def pad(self, rows: Sequence[Sequence[int]], value: int | None = None) -> list[list[int]]:
        """Rows are filled on the right with `value`, or else with their last. Spare rows repeat the last row."""
        filled = [[*row, *[row[-1] if value is None else value] * (self.width - len(row))] for row in rows]
        return filled + filled[-1:] * (self.rows - len(rows))

    def mask(self, rows: Sequence[Sequence[int]]) -> list[list[int]]:
        """1 at each token and 0 at the padding."""
        return self.pad([[1] * len(row) for row in rows], 0)


def bucket(size: int, least_step: int = 1) -> int:
    """The next of 1 to 16, 18, 20 to 32, 36, 40 to 64, and so on, that `least_step` divides."""
    step = max(2 ** (size.bit_length() - 1) // BUCKETS_PER_DOUBLING, least_step)
    return -(-size // step) * step
