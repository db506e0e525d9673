"""A tree cut into the encoder's prompts and the decoder's rows of replies, and those into batches."""

from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass
from itertools import pairwise

import torch

from system_one.runtime.tree import Tree, TreeLayout
from system_one.runtime.tree_rows import TreeRow


@dataclass(frozen=True)
class EncoderRow:
    """The prompt that ends at a node."""

    tree: Tree
    end: int

    def __len__(self) -> int:
        return self.tree.length(self.end)

    @property
    def tokens(self) -> list[int]:
        return [self.tree.tokens[node] for node in self.tree.path(self.end)]

    @property
    def is_encoded(self) -> bool:
        return self.end in self.tree.encoded

    @property
    def states(self) -> torch.Tensor:
        return self.tree.encoded[self.end]


@dataclass(frozen=True)
class DecoderRow:
    """Replies to a prompt, depth first. Their first node ends that prompt, and to the decoder it opens the reply."""

    prompt: EncoderRow
    replies: TreeRow

    @property
    def is_branched(self) -> bool:
        return any(self.replies.tree.parents[node] != before for before, node in pairwise(self.replies.nodes))

    def lengths(self) -> tuple[int, int]:
        return len(self.replies), len(self.prompt)

    def ends(self, lead: int) -> list[int]:
        """For each column, the first that does not descend from it. `lead` tokens stand before the first node."""
        nodes = self.replies.nodes
        ends = {node: column + 1 for column, node in enumerate(nodes, lead)}
        for node in reversed(nodes[1:]):
            parent = self.replies.tree.parents[node]
            ends[parent] = max(ends[parent], ends[node])
        return [lead + len(nodes)] * lead + list(ends.values())


def reply_groups(tree: Tree, size: int) -> dict[EncoderRow, list[list[int]]]:
    """The wanted replies to each prompt, in groups of whole ones: as many as fit in `size` nodes, and at least one."""
    layout = TreeLayout(tree)
    return {
        EncoderRow(tree, node): _groups_at(layout, column, size)
        for column, node in enumerate(layout.nodes)
        if node in tree.prompt_ends
    }


def _groups_at(layout: TreeLayout, start: int, size: int) -> list[list[int]]:
    if layout.ends[start] - start <= size:
        return [layout.nodes[start : layout.ends[start]]]
    groups: list[dict[int, None]] = [{}]
    for leaf in layout.leaves(start, layout.ends[start]):
        path = dict.fromkeys(layout.tree.path(leaf, layout.depths[start]))
        if groups[-1] and len(groups[-1] | path) > size:
            groups.append({})
        groups[-1] |= path
    return [list(nodes) for nodes in groups]


@dataclass(frozen=True)
class Room:
    """What one side of a batch may hold, in tokens."""

    tokens: int
    """With the padding."""
    padding: float

    def holds(self, lengths: list[int]) -> bool:
        padded = max(lengths) * len(lengths)
        return padded <= self.tokens and padded - sum(lengths) <= self.padding


def sorted_batches(
    rows: Iterable[DecoderRow], lengths: Callable[[DecoderRow], tuple[int, int]], replies: Room, prompts: Room
) -> Iterator[list[DecoderRow]]:
    """Rows whose replies and prompts are of like `lengths`. One that is too long for its room goes alone."""
    rooms = replies, prompts
    batch: list[DecoderRow] = []
    sides: list[list[int]] = [[] for _ in rooms]
    for row in sorted(rows, key=lengths):
        sides = [[*side, length] for side, length in zip(sides, lengths(row), strict=True)]
        if batch and not all(map(Room.holds, rooms, sides)):
            yield batch
            batch, sides = [], [side[-1:] for side in sides]
        batch.append(row)
    if batch:
        yield batch
