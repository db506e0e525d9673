"""The prompts of one request as a prefix tree.

The state, then each question, then each option's first words are shared by everything that follows them. A node is
one token. Readouts ask for values at nodes, and a backend fills them in.
"""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from itertools import groupby
from typing import Any

import torch

from system_one.runtime.transfers import fetch_all

ROOT = -1


@dataclass(eq=False)
class Slot:
    """Values wanted at some nodes: log P(token | node) for each pair or, without tokens, the final hidden states."""

    nodes: Sequence[int]
    tokens: Sequence[int] | None = None
    _parts: list[torch.Tensor] = field(default_factory=list)
    _places: list[int] = field(default_factory=list)

    def fill(self, places: Sequence[int], values: torch.Tensor) -> None:
        self._places += places
        self._parts.append(values)

    @property
    def values(self) -> torch.Tensor:
        fetch_all()
        values = torch.cat(self._parts)
        return values if self._places == sorted(self._places) else values[torch.tensor(self._places).argsort()]


@dataclass(frozen=True, slots=True)
class PendingSlot:
    """A run of a slot's entries, all at one node, that has not been read yet."""

    slot: Slot
    places: list[int]


class Tree:
    """`media` and `token_types` are the processor's inputs for the media tokens, which all lie in the trunk."""

    def __init__(
        self, media: Mapping[str, Any] | None = None, token_types: Mapping[str, Mapping[int, int]] | None = None
    ) -> None:
        self.media, self.token_types = media or {}, token_types or {}
        self.text = ""
        """Its first prompt."""
        self.tokens: list[int] = []
        self.parents: list[int] = []
        self.depths: list[int] = []
        self.state_length = 0
        self.prompt_ends: set[int] = set()
        """Where a reply starts. An encoder reads up to such a node, and `encoded` keeps what it made of that."""
        self.encoded: dict[int, torch.Tensor] = {}
        self.wanted: dict[int, list[PendingSlot]] = {}
        self.tokens_read = 0
        self._children: dict[tuple[int, int], int] = {}

    @property
    def longest(self) -> int:
        """The length of its longest prompt."""
        return max(self.depths) + 1

    def grow(self, node: int, tokens: Iterable[int], *, share: bool = True) -> int:
        """The node that `tokens` lead to from `node`. Without `share` they get nodes of their own."""
        for token in tokens:
            child = self._children.get((node, token)) if share else None
            if child is None:
                child = len(self.tokens)
                self.tokens.append(token)
                self.parents.append(node)
                self.depths.append(self.length(node))
                self._children.setdefault((node, token), child)
            node = child
        return node

    def length(self, node: int) -> int:
        return 0 if node == ROOT else self.depths[node] + 1

    def path(self, node: int, start: int = 0) -> list[int]:
        """The nodes from depth `start` down to `node`."""
        nodes = []
        while self.length(node) > max(start, 0):
            nodes.append(node)
            node = self.parents[node]
        return nodes[::-1]

    def want(self, nodes: Sequence[int], tokens: Sequence[int] | None = None) -> Slot:
        slot = Slot(nodes, tokens)
        for node, places in groupby(range(len(nodes)), nodes.__getitem__):
            self.wanted.setdefault(node, []).append(PendingSlot(slot, list(places)))
        return slot


class TreeLayout:
    """The nodes that lead to a wanted one, depth first. Column k is an ancestor of the columns k to `ends[k]` - 1."""

    def __init__(self, tree: Tree) -> None:
        self.tree = tree
        children: dict[int, list[int]] = {ROOT: []}
        seen = {ROOT}
        for node in tree.wanted:
            while node not in seen:
                seen.add(node)
                children.setdefault(tree.parents[node], []).append(node)
                node = tree.parents[node]

        self.nodes: list[int] = []
        stack = children[ROOT][::-1]
        while stack:
            self.nodes.append(stack.pop())
            stack += children.get(self.nodes[-1], [])[::-1]

        sizes = dict.fromkeys(seen, 1)
        for node in reversed(self.nodes):
            sizes[tree.parents[node]] += sizes[node]
        self.ends = [column + sizes[node] for column, node in enumerate(self.nodes)]
        self.depths = [tree.depths[node] for node in self.nodes]

    def __len__(self) -> int:
        return len(self.nodes)

    def fork(self, start: int = 0) -> int:
        """The first column from `start` on that is not shared by all of `start`'s subtree."""
        end = self.ends[start]
        return next((column for column in range(start, end) if self.ends[column] != end), end)

    def leaves(self, start: int, end: int) -> list[int]:
        return [self.nodes[column] for column in range(start, end) if self.ends[column] == column + 1]
