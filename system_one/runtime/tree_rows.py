"""Rows that are cut from prefix trees."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass

from system_one.runtime.batching import batches_by_length
from system_one.runtime.tree import PendingSlot, Tree, TreeLayout

# Each slot costs a vocabulary's worth of logits.
MAX_SLOTS = 1024


@dataclass(frozen=True)
class TreeRow:
    """Nodes of a tree side by side, with what is wanted at each column."""

    tree: Tree
    nodes: Sequence[int]
    wanted: dict[int, list[PendingSlot]]
    layout: TreeLayout | None = None

    @classmethod
    def claim(cls, tree: Tree, nodes: Sequence[int], layout: TreeLayout | None = None) -> "TreeRow":
        """A row that takes over the unread slots at its nodes, so that no other row reads them again."""
        tree.tokens_read += len(nodes)
        wanted = {column: tree.wanted.pop(node) for column, node in enumerate(nodes) if node in tree.wanted}
        return cls(tree, nodes, wanted, layout)

    def __len__(self) -> int:
        return len(self.nodes)

    @property
    def tokens(self) -> list[int]:
        return [self.tree.tokens[node] for node in self.nodes]


def batches(rows: Iterable[TreeRow], token_budget: int, most_rows: int | None = None) -> Iterator[list[TreeRow]]:
    """Media of one shape can be joined without knowing how their processor pads, so a batch holds only such."""
    by_media: dict[tuple[tuple[str, tuple[int, ...]], ...], list[TreeRow]] = {}
    for row in rows:
        shapes = tuple(sorted((name, tuple(value.shape)) for name, value in row.tree.media.items()))
        by_media.setdefault(shapes, []).append(row)
    for alike in by_media.values():
        for batch in batches_by_length(alike, token_budget, most_rows):
            yield from _within_slots(batch)


def _within_slots(rows: list[TreeRow]) -> Iterator[list[TreeRow]]:
    start = slots = 0
    for index, row in enumerate(rows):
        if index > start and slots + len(row.wanted) > MAX_SLOTS:
            yield rows[start:index]
            start, slots = index, 0
        slots += len(row.wanted)
    yield rows[start:]
