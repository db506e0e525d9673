"""Tokenising prompts that grow at the end.

Two texts tokenised apart seldom give the ids of the two together, and tokenising each whole prompt would cost state
times questions. So a prompt is extended by tokenising its last few words again with the addition, and splicing.
"""

import threading
from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property, lru_cache
from typing import Any

from system_one.backends.tree import ROOT, Slot, Tree

_OVERLAP_CHARACTERS = 48
_CACHED_CHARACTERS = 1024
TOKENISING = threading.Lock()  # a tokenizer keeps each call's options on itself


class PromptTooLong(ValueError):
    pass


@dataclass(frozen=True)
class Piece:
    """Part of a prompt. Special tokens are recognised in `control` pieces alone; elsewhere they are text."""

    text: str
    control: bool = False


@dataclass(frozen=True)
class Encoded:
    ids: tuple[int, ...]
    offsets: tuple[tuple[int, int], ...]


class Encoder:
    def __init__(self, tokenizer: Any, context: int | None = None) -> None:
        if not tokenizer.is_fast:
            raise ValueError(
                f"The backbone's {type(tokenizer).__name__} does not say which characters each token covers, so "
                "System One cannot read with it. Wrap a model that has a tokenizer.json, such as google/flan-t5-large."
            )
        self.tokenizer, self.context = tokenizer, context
        added = tokenizer.added_tokens_decoder
        self._special = {token_id: token.content for token_id, token in added.items() if token.special}
        self._unknown = tokenizer.unk_token_id
        self._remembered = lru_cache(maxsize=2048)(self._encode)
        self.single_token = lru_cache(maxsize=4096)(self._single_token)  # a box asks after every bin's spellings

    def __call__(self, *pieces: Piece) -> Encoded:
        characters = sum(len(piece.text) for piece in pieces)
        if characters <= _CACHED_CHARACTERS:
            return self._remembered(pieces)
        self.require_room(characters // self._longest_token, "at least ")  # refuses a huge text without tokenising it
        return self._encode(pieces)

    def unbounded(self, text: str) -> Encoded:
        """Whatever the context."""
        return self(Piece(text)) if len(text) <= _CACHED_CHARACTERS else self._encode((Piece(text),))

    def require_room(self, tokens: int, qualifier: str = "") -> None:
        if self.context and tokens > self.context:
            raise PromptTooLong(
                f"the prompt needs {qualifier}{tokens} tokens, and the model's context is {self.context}"
            )

    def require_distinct(self, options: Sequence[str]) -> None:
        """Refuses options that differ only in characters which the vocabulary lacks."""
        seen: dict[tuple[int, ...], str] = {}
        for text in options:
            ids = self(Piece(text)).ids
            if self._unknown in ids and (other := seen.setdefault(ids, text)) != text:
                raise ValueError(f"this backbone's vocabulary cannot tell {other!r} from {text!r}")

    def starts_bare(self, word: str) -> bool:
        return self.tokenizer.convert_ids_to_tokens(list(self(Piece(word)).ids[:1])) == ["▁"]

    def unknown_share(self, text: str) -> float:
        """The share of the characters, spaces aside, that the vocabulary lacks."""
        encoded = self.unbounded(text)
        spans = (span for token, span in zip(encoded.ids, encoded.offsets, strict=True) if token == self._unknown)
        return sum(end - start for start, end in spans) / max(len("".join(text.split())), 1)

    @cached_property
    def enclosing(self) -> tuple[list[int], list[int]]:
        return enclosing_tokens(self.tokenizer)

    def _single_token(self, text: str) -> int | None:
        ids = self(Piece(text)).ids
        return ids[0] if len(ids) == 1 and ids[0] != self.tokenizer.unk_token_id else None

    @cached_property
    def _longest_token(self) -> int:
        return max(map(len, self.tokenizer.get_vocab()))

    def _encode(self, pieces: tuple[Piece, ...]) -> Encoded:
        text = "".join(piece.text for piece in pieces)
        trusted = b"".join(bytes([piece.control]) * len(piece.text) for piece in pieces)
        ids, offsets = [], []
        for token, (start, end) in self._tokenise(text, split_special_tokens=False):
            at = text.find(self._special[token], start, end) if token in self._special else -1
            if at >= 0 and not trusted[at]:
                for part, (low, high) in self._tokenise(text[start:end], split_special_tokens=True):
                    # A SentencePiece vocabulary spells it with the special token even so.
                    ids.append(self._unknown if part == token and self._unknown is not None else part)
                    offsets.append((start + low, start + high))
            else:
                ids.append(token)
                offsets.append((start, end))
        return Encoded(tuple(ids), tuple(offsets))

    def _tokenise(self, text: str, split_special_tokens: bool) -> list[tuple[int, tuple[int, int]]]:
        with TOKENISING:
            encoding = self.tokenizer(
                text,
                add_special_tokens=False,
                return_offsets_mapping=True,
                split_special_tokens=split_special_tokens,
                verbose=False,
            )
        return list(zip(encoding["input_ids"], encoding["offset_mapping"], strict=True))


@dataclass(frozen=True)
class Prompt:
    """A place in a tree, with the text that leads to it."""

    tree: Tree
    encode: Encoder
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
            before, after = self.encode(*tail).ids, self.encode(*tail, *pieces).ids
            common = next((i for i, (a, b) in enumerate(zip(before, after, strict=False)) if a != b), None)
            common = min(len(before), len(after)) if common is None else common
            dropped = len(before) - common
            anchor = self.tree.path(self.node, len(self) - dropped - 2)
            # A tail cut mid-word starts with other tokens than the prompt has there. It must have caught up.
            if tail == self.pieces or [self.tree.tokens[node] for node in anchor] == list(before[common - 2 :]):
                break
            reach *= 8
        self.encode.require_room(len(self) - dropped + len(after) - common)
        node = self.node
        for _ in range(dropped):
            node = self.tree.parents[node]
        return Prompt(
            self.tree, self.encode, self.pieces + pieces, self.tree.grow(node, after[common:]), len(self) - dropped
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


def enclosing_tokens(tokenizer: Any) -> tuple[list[int], list[int]]:
    """The special tokens that the tokenizer puts before a text, and after it."""
    with TOKENISING:
        encoding = tokenizer("a", return_special_tokens_mask=True)
    ids, added = encoding["input_ids"], encoding["special_tokens_mask"]
    return ids[: added.index(0)], ids[len(ids) - added[::-1].index(0) :]


def _last_characters(pieces: tuple[Piece, ...], count: int) -> tuple[Piece, ...]:
    tail: list[Piece] = []
    for piece in reversed(pieces):
        if count <= 0:
            break
        tail.append(Piece(piece.text[-count:], piece.control))
        count -= len(piece.text)
    return tuple(reversed(tail))
