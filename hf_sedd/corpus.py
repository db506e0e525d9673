"""Text to train or evaluate on: prose, or rows that each hold a "text", or a "prompt" and a "completion"."""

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
from hub_audit.records.formats import FORMATS, OTHER_FORMATS, naming, read_records
from hub_audit.records.source import Source, column_name, format_suffix

JSON_LINES = (".jsonl", ".ndjson", ".json")
MARKUP = {".html", ".xml", ".yaml", ".yml"}  # no formats of rows, but text all the same
WANTED = "a 'text' column, or a 'prompt' and a 'completion'"
BETWEEN_TEXTS = "\n\n"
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


def read_corpus(path: Path, encoding: str | None = None) -> Corpus:
    """A file whose name says that it holds rows is read as rows, and any other as prose."""
    source = Source(path, encoding, [{"text"}, {"prompt", "completion"}], WANTED, strip=False)
    if format_suffix(path) in {*FORMATS, *OTHER_FORMATS} - MARKUP:
        corpus = _from_rows(source)
    else:
        with naming(source):
            corpus = "".join(source.lines())
    if not (corpus.strip() if isinstance(corpus, str) else corpus):
        raise ValueError(f"{path} is empty.")
    return corpus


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


def _from_rows(source: Source) -> Corpus:
    rows = [_read_row(record, f"{source.path.name}, line {line}") for line, record in read_records(source)]
    pairs, texts = [row for row in rows if isinstance(row, Pair)], [row for row in rows if isinstance(row, str)]
    if pairs and texts:
        raise ValueError(f"{pairs[0].place} is a prompt and a completion, and other rows are texts. Keep to one kind.")
    return pairs or BETWEEN_TEXTS.join(filter(str.strip, texts))


def _read_row(record: dict[str, Any] | str, place: str) -> Pair | str:
    if isinstance(record, str):
        raise ValueError(f"{place} cannot be read: {record}.")
    cells = {column_name(key): str(value) if type(value) in (int, float) else value for key, value in record.items()}
    match cells:
        case {"prompt": str() | None as prompt, "completion": str(completion)} if completion:
            return Pair(prompt or "", completion, place)
        case {"text": str() | None as text} if "completion" not in cells:
            return text or ""
    raise ValueError(f'{place} needs a "text", or a "prompt" and a "completion" that is not empty.')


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
