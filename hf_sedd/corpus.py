"""Text to train or evaluate on: plain text, or JSON Lines with a "prompt" and a "completion" in each."""

import json
import re
from array import array
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import torch
from torch import Tensor
from torch.nn.utils.rnn import pad_sequence

from hf_sedd.diffusion.loss import IGNORED
from hf_sedd.generation.text import encode

JSON_LINES = (".jsonl", ".ndjson", ".json")
CHARACTERS_PER_PIECE = 2**18  # a tokenizer needs about a hundred bytes for each token that it handles at once
END_OF_WORD = re.compile(r"(?<=\S)\s")
MAX_WINDOWS = 2**22


@dataclass(frozen=True)
class Example:
    ids: Tensor
    given: int = 0  # how many leading tokens are a prompt, which is neither noised nor scored


@dataclass(frozen=True)
class Pair:
    prompt: str
    completion: str
    place: str  # the file and line, for messages


Corpus = str | list[Pair]


@dataclass(frozen=True)
class Slices:
    """Examples cut from one long text when they are asked for."""

    ids: Tensor
    starts: range
    length: int

    def __len__(self) -> int:
        return len(self.starts)

    def __getitem__(self, index: int) -> Example:
        start = self.starts[index]
        return Example(self.ids[start : start + self.length].long())


Examples = Slices | list[Example]


def read_corpus(path: Path) -> Corpus:
    try:
        text = path.read_text(encoding="utf-8-sig")
    except UnicodeDecodeError as error:
        raise ValueError(
            f"{path} is not UTF-8 text ({error.reason} at byte {error.start}). Save it as UTF-8."
        ) from None
    if not text.strip():
        raise ValueError(f"{path} is empty.")
    if path.suffix.lower() not in JSON_LINES:
        return text
    lines = enumerate(text.split("\n"), 1)
    return [_read_pair(line, f"{path.name}, line {number}") for number, line in lines if line.strip()]


def characters_of(corpus: Corpus) -> set[str]:
    return set(corpus) if isinstance(corpus, str) else {c for pair in corpus for c in pair.prompt + pair.completion}


def to_examples(corpus: Corpus, tokenizer: Any, length: int, overlapping: bool = False) -> Examples:
    """Text is cut into consecutive blocks or, for training, into full windows that may start anywhere."""
    if not isinstance(corpus, str):
        return [_pair_example(pair, tokenizer, length) for pair in corpus]
    tokens = array("i")
    for piece in _pieces(corpus):
        tokens.extend(encode(tokenizer, piece))
    if not tokens:
        raise ValueError("The text is empty: it has no tokens.")
    ids = torch.frombuffer(tokens, dtype=torch.int32)
    if not overlapping:
        return Slices(ids, range(0, len(ids), length), length)
    stride = min(length, 1 + len(ids) // MAX_WINDOWS)  # shuffling holds every window's index
    return Slices(ids, range(0, max(0, len(ids) - length) + 1, stride), length)


def collate(examples: Sequence[Example], filler: int | None = None) -> dict[str, Tensor]:
    """Pads on the right. With `filler`, rows are lengthened with that token instead, and it is scored."""
    ids = pad_sequence([example.ids for example in examples], batch_first=True, padding_value=IGNORED)
    if filler is not None:
        ids.masked_fill_(ids == IGNORED, filler)
    given = torch.arange(ids.shape[1]) < torch.tensor([example.given for example in examples])[:, None]
    return {"input_ids": ids.clamp(min=0), "attention_mask": ids != IGNORED, "labels": ids.masked_fill(given, IGNORED)}


def _pieces(text: str) -> Iterator[str]:
    """Cut where a word ends, which no token spans."""
    start = 0
    while start < len(text):
        cut = END_OF_WORD.search(text, start + CHARACTERS_PER_PIECE)
        end = cut.start() if cut else len(text)
        yield text[start:end]
        start = end


def _read_pair(line: str, place: str) -> Pair:
    try:
        row = json.loads(line)
    except ValueError as error:
        raise ValueError(
            f"{place} is not JSON. Each line must be one object with a prompt and a completion."
        ) from error
    match {key.strip().lower(): value for key, value in row.items()} if isinstance(row, dict) else None:
        case {"prompt": str(prompt), "completion": str(completion)} if completion:
            return Pair(prompt, completion, place)
    raise ValueError(f'{place} needs a "prompt" and a "completion", both text, and the completion not empty.')


def _pair_example(pair: Pair, tokenizer: Any, length: int) -> Example:
    try:
        prompt, completion = encode(tokenizer, pair.prompt), encode(tokenizer, pair.completion)
    except ValueError as error:
        raise ValueError(f"{pair.place}: {error}") from error
    ids = prompt + completion + ([] if tokenizer.eos_token_id is None else [tokenizer.eos_token_id])
    if len(ids) > length:
        raise ValueError(
            f"{pair.place} is {len(ids):,} tokens long, past the context of {length:,}. Shorten or remove it."
        )
    return Example(torch.tensor(ids), len(prompt))
