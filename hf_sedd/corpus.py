"""Text to train or evaluate on: prose, documents, prompts with their completions, or chats."""

import re
from array import array
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Any

import torch
from torch import Tensor
from torch.nn.utils.rnn import pad_sequence

from hf_sedd.chats import Chat, read_chat
from hf_sedd.data_files import Selection, listing_sha256, snapshot
from hf_sedd.diffusion.loss import IGNORED
from hf_sedd.generation.text import encode
from hub_audit.common.records.data_file import DataFile, column_name, format_suffix
from hub_audit.common.records.formats import FORMATS, OTHER_FORMATS, naming, read_records

MARKUP = {".html", ".xml", ".yaml", ".yml"}  # no formats of rows, but text all the same
HEADERS = ({"text"}, {"prompt", "completion"}, {"messages"}, {"conversations"})
WANTED = "a 'text' column, a 'prompt' and a 'completion', or 'messages'"
BETWEEN_TEXTS = "\n\n"  # for a tokenizer without an end token
CHARACTERS_PER_PIECE = 2**18  # a tokenizer needs about a hundred bytes for each token that it handles at once
END_OF_WORD = re.compile(r"(?<=\S)\s")
MAX_WINDOWS = 2**22


@dataclass(frozen=True)
class TokenSequence:
    ids: Tensor
    given: int = 0  # how many leading tokens are a prompt, which is neither noised nor scored


@dataclass(frozen=True)
class Pair:
    prompt: str
    completion: str
    place: str  # the file and line, for messages


@dataclass(frozen=True)
class Documents:
    """Texts that are read as one, with an end token between each and the next."""

    texts: tuple[str, ...]

    def __bool__(self) -> bool:
        return bool(self.texts)


Corpus = str | Documents | list[Pair | Chat]


@dataclass(frozen=True)
class Slices:
    """Examples cut from one long text when they are asked for."""

    ids: Tensor
    starts: range
    length: int

    def __len__(self) -> int:
        return len(self.starts)

    def __getitem__(self, index: int) -> TokenSequence:
        start = self.starts[index]
        return TokenSequence(self.ids[start : start + self.length].long())


Examples = Slices | list[TokenSequence]


@dataclass(frozen=True)
class Data:
    """What was read, and the SHA-256 of its bytes: a file's own, or that of a listing of a folder's files."""

    corpus: Corpus
    sha256: str


def read_data(selection: Selection, encoding: str | None = None) -> Data:
    """A file whose name says that it holds rows is read as rows, and any other as prose."""
    texts: list[str] = []
    exchanges: list[Pair | Chat] = []
    hashes = {}
    for name, file in selection.files.items():
        with snapshot(file) as fixed:
            entries = _read_file(DataFile(fixed.path, encoding, HEADERS, WANTED, strip=False, name=str(file)), name)
        hashes[name] = fixed.sha256
        for entry in entries:
            if not isinstance(entry, str):
                exchanges.append(entry)
            elif entry.strip():
                texts.append(entry)
                with_text = name
    if texts and exchanges:
        raise ValueError(
            f"{exchanges[0].place} has a reply to learn, and {with_text} has plain text. Keep to one kind."
        )
    if not texts and not exchanges:
        raise ValueError(f"{selection.root} is empty.")
    corpus = exchanges or (texts[0] if len(texts) == 1 else Documents(tuple(texts)))
    return Data(corpus, listing_sha256(hashes) if selection.root.is_dir() else hashes[selection.root.name])


def split_corpus(corpus: Corpus, held_out: float) -> tuple[Corpus, Corpus]:
    """The start, and the share `held_out` at the end: of the characters, or of the pairs and whole chats."""
    size = sum(map(len, corpus.texts)) if isinstance(corpus, Documents) else len(corpus)
    cut = max(1, int(size * (1 - held_out)))
    if not isinstance(corpus, Documents):
        return corpus[:cut], corpus[cut:]
    start, end = [], []
    for text in corpus.texts:
        start.append(text[:cut])
        end.append(text[cut:])
        cut = max(0, cut - len(text))
    return Documents(tuple(filter(None, start))), Documents(tuple(filter(None, end)))


def characters_of(corpus: Corpus) -> set[str]:
    if isinstance(corpus, str):
        return set(corpus)
    if isinstance(corpus, Documents):
        return set(BETWEEN_TEXTS).union(*corpus.texts)
    return set().union(*(pair.prompt + pair.completion for pair in _pairs(corpus)))


def end_token_id(tokenizer: Any) -> int | None:
    """What ends a document or a completion. A masked LM's tokenizer may have only a separator."""
    return tokenizer.sep_token_id if tokenizer.eos_token_id is None else tokenizer.eos_token_id


def encode_clean(tokenizer: Any, text: str) -> list[int]:
    """A mask token that the text spells out stays text. Other special tokens, such as a chat template's, are read."""
    ids, mask = encode(tokenizer, text), tokenizer.mask_token_id
    if mask is None or mask not in ids:
        return ids
    special = {
        str(token): id_ for id_, token in tokenizer.added_tokens_decoder.items() if token.special and id_ != mask
    }
    names = "|".join(map(re.escape, sorted(special, key=len, reverse=True)))
    ids = []
    for piece in re.split(f"({names})", text) if special else [text]:
        ids += tokenizer.encode(
            piece, add_special_tokens=False, split_special_tokens=piece not in special, verbose=False
        )
    if mask in ids:
        raise ValueError(f"The text holds {tokenizer.mask_token}, which the tokenizer reads only as a mask. Remove it.")
    return ids


def to_examples(corpus: Corpus, tokenizer: Any, length: int, overlapping: bool = False) -> Examples:
    """Text is cut into consecutive blocks or, for training, into full windows that may start anywhere."""
    if isinstance(corpus, list):
        return [_pair_example(pair, tokenizer, length) for pair in _pairs(corpus, tokenizer)]
    tokens = array("i")
    for text in [corpus] if isinstance(corpus, str) else corpus.texts:
        if tokens:
            tokens.extend(_ending(tokenizer) or encode(tokenizer, BETWEEN_TEXTS))
        for piece in _pieces(text):
            tokens.extend(encode_clean(tokenizer, piece))
    if not tokens:
        raise ValueError("The text is empty: it has no tokens.")
    ids = torch.frombuffer(tokens, dtype=torch.int32)
    if not overlapping:
        return Slices(ids, range(0, len(ids), length), length)
    stride = min(length, 1 + len(ids) // MAX_WINDOWS)  # shuffling holds every window's index
    return Slices(ids, range(0, max(0, len(ids) - length) + 1, stride), length)


def collate(examples: Sequence[TokenSequence], filler: int | None = None) -> dict[str, Tensor]:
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


def _read_file(source: DataFile, name: str) -> list[str | Pair | Chat]:
    if format_suffix(source.path) in {*FORMATS, *OTHER_FORMATS} - MARKUP:
        return [_read_row(record, f"{name}, line {line}") for line, record in read_records(source)]
    with naming(source):
        return ["".join(source.lines())]


def _read_row(record: dict[str, Any] | str, place: str) -> str | Pair | Chat:
    if isinstance(record, str):
        raise ValueError(f"{place} cannot be read: {record}.")
    cells = {column_name(key): str(value) if type(value) in (int, float) else value for key, value in record.items()}
    match cells:
        case {"prompt": str() | None as prompt, "completion": str(completion)} if completion:
            return Pair(prompt or "", completion, place)
        case {"messages": messages} | {"conversations": messages} if messages:
            return read_chat(messages, place)
        case {"text": str() | None as text} if "completion" not in cells:
            return text or ""
    raise ValueError(f'{place} needs a "text", or a "prompt" and a "completion" that is not empty, or "messages".')


def _pairs(rows: Sequence[Pair | Chat], tokenizer: Any = None) -> Iterator[Pair]:
    for row in rows:
        if isinstance(row, Pair):
            yield row
        else:
            yield from (Pair(prompt, reply, row.place) for prompt, reply in row.exchanges(tokenizer))


def _ending(tokenizer: Any) -> list[int]:
    return [] if (end := end_token_id(tokenizer)) is None else [end]


def _pair_example(pair: Pair, tokenizer: Any, length: int) -> TokenSequence:
    try:
        prompt, completion = encode_clean(tokenizer, pair.prompt), encode_clean(tokenizer, pair.completion)
    except ValueError as error:
        raise ValueError(f"{pair.place}: {error}") from error
    ids = prompt + completion + _ending(tokenizer)
    if len(ids) > length:
        raise ValueError(
            f"{pair.place} is {len(ids):,} tokens long, past the context of {length:,}. Shorten or remove it."
        )
    return TokenSequence(torch.tensor(ids), len(prompt))
