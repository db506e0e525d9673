"""Rows of tokens, and their grouping into padded batches."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass

from system_one.backends.tree import Layout, PendingSlot, Tree

# Each slot costs a vocabulary's worth of logits.
MAX_SLOTS = 1024
# A row may be this much longer than the shortest of its batch.
PADDING_RATIO, PADDING_SLACK = 1.15, 8


@dataclass(frozen=True)
class Row:
    """Nodes of a tree side by side, with what is wanted at each column."""

    tree: Tree
    nodes: Sequence[int]
    wanted: dict[int, list[PendingSlot]]
    layout: Layout | None = None

    @classmethod
    def claim(cls, tree: Tree, nodes: Sequence[int], layout: Layout | None = None) -> "Row":
        """A row that takes over the unread slots at its nodes, so that no other row reads them again."""
        tree.tokens_read += len(nodes)
        wanted = {column: tree.wanted.pop(node) for column, node in enumerate(nodes) if node in tree.wanted}
        return cls(tree, nodes, wanted, layout)

    def __len__(self) -> int:
        return len(self.nodes)

    @property
    def tokens(self) -> list[int]:
        return [self.tree.tokens[node] for node in self.nodes]


def batches(rows: Iterable[Row], token_budget: int, most_rows: int | None = None) -> Iterator[list[Row]]:
    """Rows of like length, at most `token_budget` tokens a batch with the padding. A longer row goes alone."""
    batch: list[Row] = []
    slots = 0
    for row in sorted(rows, key=lambda row: (_media_shapes(row), len(row))):
        if batch and (
            len(row) * (len(batch) + 1) > token_budget
            or len(row) > len(batch[0]) * PADDING_RATIO + PADDING_SLACK
            or len(batch) == most_rows
            or slots + len(row.wanted) > MAX_SLOTS
            or _media_shapes(row) != _media_shapes(batch[0])
        ):
            yield batch
            batch, slots = [], 0
        batch.append(row)
        slots += len(row.wanted)
    if batch:
        yield batch


def _media_shapes(row: Row) -> list[tuple[str, tuple[int, ...]]]:
    """Media of one shape can be joined without knowing how their processor pads."""
    return sorted((name, tuple(value.shape)) for name, value in row.tree.media.items())
