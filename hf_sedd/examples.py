"""A corpus as tokens, cut into the examples that a model is trained and measured on."""

import re
from array import array
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import torch
from torch import Tensor
from torch.nn.functional import pad
from torch.nn.utils.rnn import pad_sequence

from hf_sedd.chats import Chat
from hf_sedd.corpus import BETWEEN_TEXTS, CHARACTERS_PER_PIECE, Corpus, pairs_of, texts_of
from hf_sedd.diffusion.configuration import SPARE_PAD
from hf_sedd.diffusion.loss import IGNORED
from hf_sedd.generation.text import any_of, encode, try_encode
from hf_sedd.rows import Pair

END_OF_WORD = re.compile(r"(?<=\S)\s")
MAX_WINDOWS = 2**22
MOST_UNKNOWN = 0.1  # the share of a text's tokens


@dataclass(frozen=True)
class Tokens:
    """A corpus as one run of ids, in the narrowest type that holds them."""

    ids: Tensor
    edges: Tensor  # (replies, 3): where each prompt starts, its reply starts and that ends. Text has none.

    @property
    def longest_reply(self) -> int:
        return int((self.edges[:, 2] - self.edges[:, 1]).max()) if len(self.edges) else 0


@dataclass(frozen=True)
class TokenSequence:
    ids: Tensor
    given: int = 0  # how many leading tokens are a prompt, which is neither noised nor scored
    filling: int = 0  # how many trailing ones only fill the canvas
    unknown_id: int | None = None  # this token is given too: to guess it is no credit to a model

    @property
    def labels(self) -> Tensor:
        is_given = torch.arange(len(self.ids)) < self.given
        if self.unknown_id is not None:
            is_given |= self.ids == self.unknown_id
        return self.ids.masked_fill(is_given, IGNORED)

    @property
    def counted(self) -> int:
        """The tokens that a figure is divided by. The filling is scored, but is no part of the text."""
        return int((self.labels != IGNORED).sum()) - self.filling


@dataclass(frozen=True)
class Slices:
    """Examples cut from one long text when they are asked for."""

    ids: Tensor
    starts: range
    length: int
    unknown_id: int | None = None
    opening: tuple[int, ...] = ()  # is given before each

    def __len__(self) -> int:
        return len(self.starts)

    def __getitem__(self, index: int) -> TokenSequence:
        start = self.starts[index]
        ids = torch.cat([torch.tensor(self.opening).long(), self.ids[start : start + self.length].long()])
        return TokenSequence(ids, len(self.opening), unknown_id=self.unknown_id)


@dataclass(frozen=True)
class Replies:
    """Prompts, each followed by a canvas: its reply, filled up with end tokens.

    The model sees how many places it has to fill, so their number must not depend on the reply.
    """

    tokens: Tokens
    canvas: int
    length: int  # a canvas stops at the context's end
    end_id: int | None
    unknown_id: int | None = None

    def __len__(self) -> int:
        return len(self.tokens.edges)

    def __getitem__(self, index: int) -> TokenSequence:
        start, reply, end = self.tokens.edges[index].tolist()
        filling = max(0, min(reply + self.canvas, start + self.length) - end)
        ids = pad(self.tokens.ids[start:end].long(), (0, filling), value=self.end_id)
        return TokenSequence(ids, reply - start, filling, self.unknown_id)


Examples = Slices | Replies | list[TokenSequence]


def end_token_id(tokenizer: Any) -> int | None:
    """What ends a document or a completion. A masked LM's tokenizer may have only a separator."""
    return tokenizer.sep_token_id if tokenizer.eos_token_id is None else tokenizer.eos_token_id


def encode_clean(tokenizer: Any, text: str, readable: set[str] | None = None) -> list[int]:
    """A mask or a spare pad token that the text spells out stays text. Others, such as a chat template's, are read.

    `readable` collects the characters that are known to have tokens: to check them takes longer than a short row.
    """
    if readable is not None and readable.issuperset(text):
        ids = tokenizer.encode(text, add_special_tokens=False, verbose=False)
    else:
        ids = encode(tokenizer, text)
        if readable is not None:
            readable.update(each for each in set(text) - readable if each.isspace() or try_encode(tokenizer, each))
    no_text = {tokenizer.mask_token_id, tokenizer.pad_token_id if tokenizer.pad_token == SPARE_PAD else None}
    if no_text.isdisjoint(ids):
        return ids
    special = [
        str(token) for id_, token in tokenizer.added_tokens_decoder.items() if token.special and id_ not in no_text
    ]
    ids = []
    for piece in re.split(f"({any_of(special)})", text) if special else [text]:
        ids += encode(tokenizer, piece, split_special_tokens=piece not in special)
    for id_ in no_text.intersection(ids):
        name = tokenizer.convert_ids_to_tokens(id_)
        raise ValueError(f"The text holds {name}, which the tokenizer cannot read as text. Remove it.")
    return ids


def unknown_token_id(tokenizer: Any) -> int | None:
    """GPT-2's tokenizer lacks nothing, and gives this name to its end token."""
    return None if tokenizer.unk_token_id == end_token_id(tokenizer) else tokenizer.unk_token_id


def reply_canvas(model: Any) -> int | None:
    """How many tokens follow a prompt, if the model was taught to fill up its replies with end tokens."""
    stored, record = model.generation_config, model.provenance.get("training")
    is_of_first_releases = isinstance(record, dict) and "validation_sha256" not in record
    if is_of_first_releases and stored.eos_token_id is not None:  # up to 0.2.0, this marked a model of replies
        return stored.max_new_tokens
    return getattr(stored, "canvas_length", None)


def start_token_id(model: Any) -> int | None:
    """What opens every text, on a model that was trained so. A chat's template has its own opening."""
    return getattr(model.generation_config, "start_token_id", None)


def examples_for(model: Any, corpus: Corpus, length: int) -> Slices | Replies:
    """The corpus laid out as the model was trained, to measure it on."""
    tokenizer = model.require_tokenizer()
    return to_examples(corpus, tokenizer, length, canvas=reply_canvas(model), start_id=start_token_id(model))


def to_examples(
    corpus: Corpus,
    tokenizer: Any,
    length: int,
    overlapping: bool = False,
    canvas: int | None = None,
    start_id: int | None = None,
) -> Slices | Replies:
    tokens = tokenize(corpus, tokenizer, length, start_id)
    return cut_examples(tokens, tokenizer, length, overlapping, canvas, start_id)


def tokenize(corpus: Corpus, tokenizer: Any, length: int, start_id: int | None = None) -> Tokens:
    """Refuses a pair that is past `length`, and a corpus that the tokenizer cannot read."""
    size = len(tokenizer)
    ids, edges = array("B" if size <= 2**8 else "h" if size <= 2**15 else "i"), array("q")
    unknown_id, unknown, scored = unknown_token_id(tokenizer), 0, 0
    if isinstance(corpus, list):
        for prompt, reply in _encoded_pairs(corpus, tokenizer, length, start_id):
            edges.extend([len(ids), len(ids) + len(prompt), len(ids) + len(prompt) + len(reply)])
            ids.extend(prompt + reply)
            unknown += sum(id_ == unknown_id for id_ in reply)
            scored += len(reply)
        _refuse_unknown(unknown, scored, "the replies'", tokenizer)
    else:
        readable: set[str] = set()
        for text in texts_of(corpus):
            if ids:
                ids.extend(_ending(tokenizer) or encode(tokenizer, BETWEEN_TEXTS))
            for piece in _pieces(text):
                ids.extend(encode_clean(tokenizer, piece, readable))
    if not ids:
        raise ValueError("The text is empty: it has no tokens.")
    if unknown_id is not None:
        _refuse_unknown(ids.count(unknown_id), len(ids), "the text's", tokenizer)
    return Tokens(torch.from_numpy(np.asarray(ids)), torch.from_numpy(np.asarray(edges)).view(-1, 3))


def cut_examples(
    tokens: Tokens,
    tokenizer: Any,
    length: int,
    overlapping: bool = False,
    canvas: int | None = None,
    start_id: int | None = None,
) -> Slices | Replies:
    """Text is cut into consecutive blocks or, for training, into full windows that may start anywhere.

    With a `canvas`, every reply is filled up to that many tokens, or to the longest reply if that has more.
    """
    ids, end_id, unknown_id = tokens.ids, end_token_id(tokenizer), unknown_token_id(tokenizer)
    if len(tokens.edges):
        canvas = 0 if canvas is None or end_id is None else max(canvas, tokens.longest_reply)
        return Replies(tokens, canvas, length, end_id, unknown_id)
    opening = () if start_id is None or length == 1 else (start_id,)
    length -= len(opening)
    if not overlapping:
        return Slices(ids, range(0, len(ids), length), length, unknown_id, opening)
    stride = min(length, 1 + len(ids) // MAX_WINDOWS)  # shuffling holds every window's index
    return Slices(ids, range(0, max(0, len(ids) - length) + 1, stride), length, unknown_id, opening)


def collate(examples: Sequence[TokenSequence]) -> dict[str, Tensor]:
    """Pads on the right."""
    ids = pad_sequence([example.ids for example in examples], batch_first=True, padding_value=IGNORED)
    labels = pad_sequence([example.labels for example in examples], batch_first=True, padding_value=IGNORED)
    return {"input_ids": ids.clamp(min=0), "attention_mask": ids != IGNORED, "labels": labels}


def _refuse_unknown(unknown: int, tokens: int, whose: str, tokenizer: Any) -> None:
    if unknown > MOST_UNKNOWN * tokens:
        raise ValueError(
            f"{unknown / tokens:.0%} of {whose} tokens are {tokenizer.unk_token}, so the tokenizer cannot read it. "
            "Use a model whose tokenizer knows this script, or train a new one without --tokenizer."
        )


def _pieces(text: str) -> Iterator[str]:
    """Cut where a word ends, which no token spans. Where none ends for as long again, cut anywhere."""
    start = 0
    while start < len(text):
        latest = start + 2 * CHARACTERS_PER_PIECE
        cut = END_OF_WORD.search(text, start + CHARACTERS_PER_PIECE, latest)
        end = cut.start() if cut else latest
        yield text[start:end]
        start = end


def _ending(tokenizer: Any) -> list[int]:
    return [] if (end := end_token_id(tokenizer)) is None else [end]


def _encoded_pairs(
    rows: Sequence[Pair | Chat], tokenizer: Any, length: int, start_id: int | None
) -> Iterator[tuple[list[int], list[int]]]:
    readable: set[str] = set()

    def encoded(text: str) -> list[int]:
        return [id_ for piece in _pieces(text) for id_ in encode_clean(tokenizer, piece, readable)]

    for row in rows:
        opening = [start_id] if isinstance(row, Pair) and start_id is not None else []
        for pair in pairs_of([row], tokenizer):
            try:
                prompt, reply = opening + encoded(pair.prompt), encoded(pair.completion) + _ending(tokenizer)
            except ValueError as error:
                raise ValueError(f"{pair.place}: {error}") from error
            if len(prompt) + len(reply) > length:
                raise ValueError(
                    f"{pair.place} is {len(prompt) + len(reply):,} tokens long, past the context of {length:,}. "
                    "Shorten or remove it."
                )
            yield prompt, reply
