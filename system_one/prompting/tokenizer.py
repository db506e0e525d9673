"""From text to tokens, such that nothing which a user writes can pass for one of the backbone's special tokens."""

import threading
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property, lru_cache
from typing import Any

from system_one.values.ranges import Span, overlaps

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


@dataclass(frozen=True)
class Framed:
    ids: list[int]
    token_types: list[int]
    last_start: int
    """The column at which the last text starts."""


@dataclass(frozen=True)
class _Place:
    """A special `token` of a frame, or the place of the `text` with that index."""

    token: int
    token_type: int
    text: int | None


class Tokenizer:
    """A transformers tokenizer, which is `stock`, with the longest prompt that its backbone reads."""

    def __init__(self, tokenizer: Any, context: int | None = None) -> None:
        if not tokenizer.is_fast:
            raise ValueError(
                f"The backbone's {type(tokenizer).__name__} does not say which characters each token covers, so "
                "System One cannot read with it. Wrap a model that has a tokenizer.json, such as google/flan-t5-large."
            )
        self.stock, self.context = tokenizer, context
        added = tokenizer.added_tokens_decoder
        self._special = {token_id: token.content for token_id, token in added.items() if token.special}
        self._unknown = tokenizer.unk_token_id
        self._remembered = lru_cache(maxsize=2048)(self._tokenise)
        self._frames = lru_cache(maxsize=2)(self._find_frame)
        self.single_token = lru_cache(maxsize=4096)(self._single_token)  # a box asks after every bin's spellings

    def __call__(self, *pieces: Piece) -> Encoded:
        text = "".join([piece.text for piece in pieces])
        self.refuse_if_huge(len(text))
        return self._encode(text, pieces)

    def ids(self, *pieces: Piece) -> Sequence[int]:
        """The tokens alone, of a text that is read once: offsets and remembering would add half to its time."""
        text = "".join([piece.text for piece in pieces])
        self.refuse_if_huge(len(text))
        with TOKENISING:
            ids = self._plain_tokenizer().encode_batch_fast([text], add_special_tokens=False)[0].ids
        return ids if self._special.keys().isdisjoint(ids) else self._encode(text, pieces).ids

    def refuse_if_huge(self, characters: int) -> None:
        """Refuses, without tokenising it, a text that is too long to fit whatever it says."""
        if characters > _CACHED_CHARACTERS:
            self.require_room(characters // self._longest_token, "at least ")

    def unbounded(self, text: str) -> Encoded:
        """Whatever the context."""
        return self._encode(text, [Piece(text)])

    def length(self, text: str) -> int:
        return len(self(Piece(text)).ids)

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

    def unknown_runs(self, text: str) -> list[Span]:
        """The stretches of characters that the vocabulary lacks. To a backbone all parts of one look alike."""
        if text.isascii():
            return []
        encoded, runs = self.unbounded(text), list[Span]()
        for token, (start, end) in zip(encoded.ids, encoded.offsets, strict=True):
            if token == self._unknown:
                runs.append((runs.pop()[0] if runs and runs[-1][1] == start else start, end))
        return runs

    def over_unknown_runs(self, text: str, span: Span) -> Span:
        """`span`, widened over the rest of any such stretch that it cuts."""
        cut = [run for run in self.unknown_runs(text) if overlaps(run, [span])]
        return min(start for start, _ in [span, *cut]), max(end for _, end in [span, *cut])

    def starts_bare(self, word: str) -> bool:
        return self.stock.convert_ids_to_tokens(list(self(Piece(word)).ids[:1])) == ["▁"]

    @property
    def opening(self) -> list[int]:
        """The special tokens that stand before a text."""
        empty = self.frame([])
        return empty.ids[: empty.last_start]

    def frame(self, *texts: Sequence[int]) -> Framed:
        """One text's tokens or a pair's, among the special ones that the tokenizer would add."""
        ids: list[int] = []
        token_types: list[int] = []
        last_start = 0
        for place in self._frames(len(texts)):
            if place.text is None:
                added: Sequence[int] = [place.token]
            else:
                added, last_start = texts[place.text], len(ids)
            ids += added
            token_types += [place.token_type] * len(added)
        return Framed(ids, token_types, last_start)

    def _find_frame(self, texts: int) -> list[_Place]:
        with TOKENISING:
            encoding = self.stock(*["a"] * texts)
        token_types = encoding.get("token_type_ids") or [0] * len(encoding["input_ids"])
        places = list(map(_Place, encoding["input_ids"], token_types, encoding.sequence_ids()))
        return [
            place
            for column, place in enumerate(places)
            if place.text is None or column == 0 or places[column - 1].text != place.text
        ]

    def _single_token(self, text: str) -> int | None:
        ids = self(Piece(text)).ids
        return ids[0] if len(ids) == 1 and ids[0] != self.stock.unk_token_id else None

    @cached_property
    def _longest_token(self) -> int:
        return max(map(len, self.stock.get_vocab()))

    def _encode(self, text: str, pieces: Sequence[Piece]) -> Encoded:
        """`text` is the `pieces`, joined."""
        encoded = self._remembered(text) if len(text) <= _CACHED_CHARACTERS else self._tokenise(text)
        if self._special.keys().isdisjoint(encoded.ids):
            return encoded
        trusted = b"".join(bytes([piece.control]) * len(piece.text) for piece in pieces)
        ids, offsets = [], []
        for token, (start, end) in zip(encoded.ids, encoded.offsets, strict=True):
            at = text.find(self._special[token], start, end) if token in self._special else -1
            if at >= 0 and not trusted[at]:
                spelt = self._tokenise(text[start:end], split_special_tokens=True)
                for part, (low, high) in zip(spelt.ids, spelt.offsets, strict=True):
                    # A SentencePiece vocabulary spells it with the special token even so.
                    ids.append(self._unknown if part == token and self._unknown is not None else part)
                    offsets.append((start + low, start + high))
            else:
                ids.append(token)
                offsets.append((start, end))
        return Encoded(tuple(ids), tuple(offsets))

    def _tokenise(self, text: str, split_special_tokens: bool = False) -> Encoded:
        with TOKENISING:
            tokenizer = self._plain_tokenizer(split_special_tokens)
            (encoding,) = tokenizer.encode_batch([text], add_special_tokens=False)  # `encode` would hold the GIL
        return Encoded(tuple(encoding.ids), tuple(encoding.offsets))

    def _plain_tokenizer(self, split_special_tokens: bool = False) -> Any:
        """That of the tokenizers library, without the last call's options. Its wrapper doubles a short text's time."""
        tokenizer = self.stock.backend_tokenizer
        tokenizer.no_truncation()
        tokenizer.no_padding()
        tokenizer.encode_special_tokens = split_special_tokens
        return tokenizer
