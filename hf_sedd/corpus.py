"""Text to train or evaluate on: prose, documents, prompts with their completions, or chats."""

import hashlib
import json
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from typing import Any

from hf_sedd.chats import Chat
from hf_sedd.data_files import Selection, hashed_file, listing_sha256
from hf_sedd.rows import HEADERS, WANTED, Pair, Row, read_file
from hub_audit.common.records.data_file import DataFile

BETWEEN_TEXTS = "\n\n"  # for a tokenizer without an end token
CHARACTERS_PER_PIECE = 2**18  # a tokenizer needs about a hundred bytes for each token that it handles at once


@dataclass(frozen=True)
class Documents:
    """Texts that are read as one, with an end token between each and the next."""

    texts: tuple[str, ...]

    def __bool__(self) -> bool:
        return bool(self.texts)


Corpus = str | Documents | list[Pair | Chat]


@dataclass(frozen=True)
class Data:
    """What was read, and the SHA-256 of its bytes: a file's own, or that of a listing of a folder's files."""

    corpus: Corpus
    sha256: str


def read_data(selection: Selection, encoding: str | None = None, first_format: bool = False) -> Data:
    hashes = {}

    def rows() -> Iterator[tuple[str, Row | None]]:
        for name, file in selection.files.items():
            with hashed_file(file) as hashed:
                source = DataFile(hashed.path, encoding, HEADERS, WANTED, strip=False, name=str(file))
                yield from ((name, row) for row in read_file(source, name, first_format))
            hashes[name] = hashed.sha256

    corpus = _corpus_of(rows(), str(selection.root))
    return Data(corpus, listing_sha256(hashes) if selection.root.is_dir() else hashes[selection.root.name])


def _corpus_of(rows: Iterable[tuple[str, Row | None]], whole: str) -> Corpus:
    """Each row comes with the name of its file, and `whole` names them all."""
    texts: list[str] = []
    exchanges: list[Pair | Chat] = []
    has_excluded = False
    for name, row in rows:
        if row is None:
            has_excluded = True
        elif not isinstance(row, str):
            exchanges.append(row)
        elif row and not row.isspace():
            texts.append(row)
            with_text = name
    if texts and exchanges:
        raise ValueError(
            f"{exchanges[0].place} has a reply to learn, and {with_text} has plain text. Keep to one kind."
        )
    if not texts and not exchanges:
        raise ValueError(
            f"{whole} has only replies that are marked as not to be learnt." if has_excluded else f"{whole} is empty."
        )
    return exchanges or (texts[0] if len(texts) == 1 else Documents(tuple(texts)))


def texts_of(corpus: str | Documents) -> tuple[str, ...]:
    return (corpus,) if isinstance(corpus, str) else corpus.texts


def corpus_sha256(corpus: Corpus) -> str:
    """Of what it says, wherever that was read from. Another encoding makes other text of the same bytes."""
    digest = hashlib.sha256()
    if isinstance(corpus, list):
        for pair in pairs_of(corpus):
            digest.update(json.dumps([pair.prompt, pair.completion]).encode())
        return digest.hexdigest()
    for text in texts_of(corpus):
        digest.update(f"{len(text)}:".encode())
        for start in range(0, len(text), CHARACTERS_PER_PIECE):
            digest.update(text[start : start + CHARACTERS_PER_PIECE].encode())
    return digest.hexdigest()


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
    return set().union(*(pair.prompt + pair.completion for pair in pairs_of(corpus)))


def pairs_of(rows: Sequence[Pair | Chat], tokenizer: Any = None) -> Iterator[Pair]:
    for row in rows:
        if isinstance(row, Pair):
            yield row
        else:
            yield from (Pair(prompt, reply, row.place) for prompt, reply in row.exchanges(tokenizer))
