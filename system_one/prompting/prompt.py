"""Tokenising prompts that grow at the end.

Two texts tokenised apart seldom give the ids of the two together, and tokenising each whole prompt would cost state
times questions. So a prompt is extended by tokenising its last few words again with the addition, and splicing.
"""

from collections.abc import Sequence
from dataclasses import dataclass, replace

from system_one.prompting.tokenizer import Piece, Tokenizer
from system_one.runtime.tree import ROOT, Slot, Tree

_OVERLAP_CHARACTERS = 48


@dataclass(frozen=True)
class Prompt:
    """A place in a tree, with the text that leads to it."""

    tree: Tree
    tokenizer: Tokenizer
    pieces: tuple[Piece, ...] = ()
    node: int = ROOT
    kept: int = 0
    """How many tokens the last extension left as they were."""

    def __len__(self) -> int:
        return self.tree.length(self.node)

    @property
    def text(self) -> str:
        return "".join(piece.text for piece in self.pieces)

    def then(self, *added: str | Piece) -> "Prompt":
        pieces = tuple(Piece(piece) if isinstance(piece, str) else piece for piece in added)
        reach = _OVERLAP_CHARACTERS
        while True:
            tail = _last_characters(self.pieces, reach)
            before, after = self.tokenizer(*tail).ids, self.tokenizer(*tail, *pieces).ids
            common = next((i for i, (a, b) in enumerate(zip(before, after, strict=False)) if a != b), None)
            common = min(len(before), len(after)) if common is None else common
            dropped = len(before) - common
            anchor = self.tree.path(self.node, len(self) - dropped - 2)
            # A tail cut mid-word starts with other tokens than the prompt has there. It must have caught up.
            if tail == self.pieces or [self.tree.tokens[node] for node in anchor] == list(before[common - 2 :]):
                break
            reach *= 8
        self.tokenizer.require_room(len(self) - dropped + len(after) - common)
        node = self.node
        for _ in range(dropped):
            node = self.tree.parents[node]
        return Prompt(
            self.tree, self.tokenizer, self.pieces + pieces, self.tree.grow(node, after[common:]), len(self) - dropped
        )

    def apart(self, depth: int) -> "Prompt":
        """The same prompt, sharing no node from `depth` on."""
        path = self.tree.path(self.node, depth)
        tokens = [self.tree.tokens[node] for node in path]
        return replace(self, node=self.tree.grow(self.tree.parents[path[0]], tokens, share=False))

    def next_token(self, candidates: Sequence[int]) -> Slot:
        """The log-probability of each candidate as the next token."""
        return self.tree.want([self.node] * len(candidates), candidates)

    def tokens_from(self, depth: int, stop: int | None = None) -> Slot:
        """The log-probability of each of this prompt's own tokens from `depth` on, up to the depth `stop`."""
        path = self.tree.path(self.node, depth)[: stop and stop - depth]
        return self.tree.want([self.tree.parents[node] for node in path], [self.tree.tokens[node] for node in path])


def _last_characters(pieces: tuple[Piece, ...], count: int) -> tuple[Piece, ...]:
    tail: list[Piece] = []
    for piece in reversed(pieces):
        if count <= 0:
            break
        tail.append(Piece(piece.text[-count:], piece.control))
        count -= len(piece.text)
    return tuple(reversed(tail))
