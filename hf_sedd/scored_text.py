"""The text that a model is measured on, in the forms that Python callers have it in."""

import os
from collections.abc import Iterable, Mapping
from pathlib import Path
from typing import Any

from hf_sedd.chats import Chat
from hf_sedd.corpus import Corpus, Documents, read_data, texts_of
from hf_sedd.data_files import DATA_SUFFIXES, select_files
from hf_sedd.rows import Pair, read_row
from hub_audit.common.records.data_file import format_suffix

Text = Corpus | os.PathLike[str] | Iterable[str | os.PathLike[str] | Mapping[str, Any]]


def as_corpus(text: Text) -> Corpus:
    """A string is the text itself, and a path is read. A list may hold either, or rows as `train` reads them."""
    if isinstance(text, Documents):
        return text
    if isinstance(text, str) and _names_a_file(text):
        raise ValueError(
            f"{text!r} looks like the name of a file. Pass Path({text!r}) to read it, or [{text!r}] to score these "
            "very characters."
        )
    items: Iterable[Any] = [text] if isinstance(text, str | os.PathLike | Mapping) else text
    entries = [entry for number, item in enumerate(items, 1) for entry in _entries(item, f"Item {number}")]
    texts = tuple(entry for entry in entries if isinstance(entry, str))
    exchanges = [entry for entry in entries if not isinstance(entry, str)]
    if texts and exchanges:
        raise ValueError(f"{exchanges[0].place} has a reply to score, and others are plain text. Keep to one kind.")
    return exchanges or Documents(tuple(filter(None, texts)))


def scored_bytes(corpus: Corpus) -> int:
    """The size in UTF-8 of what the bound covers: all of a text, or the replies of pairs and chats."""
    if not isinstance(corpus, list):
        return sum(map(_size, texts_of(corpus)))
    completions = [row.completion for row in corpus if isinstance(row, Pair)]
    # Without a tokenizer, a reply has nothing of a chat template around it.
    replies = [reply.removeprefix(" ") for row in corpus if isinstance(row, Chat) for _, reply in row.exchanges()]
    return sum(map(_size, completions + replies))


def _size(text: str) -> int:
    return len(text.encode(errors="replace"))


def _names_a_file(text: str) -> bool:
    if "\n" in text:
        return False
    is_one_word = len(text.split()) == 1
    if is_one_word and format_suffix(Path(text)) in DATA_SUFFIXES:
        return True
    return os.path.exists(os.path.expanduser(text))  # noqa: PTH110, PTH111  # pathlib raises for a long text


def _entries(item: Any, place: str) -> list[str | Pair | Chat]:
    if isinstance(item, Pair | Chat):
        return [item]
    if isinstance(item, str | Mapping):
        row = read_row({"text": item} if isinstance(item, str) else item, place)
        return [] if row is None else [row]
    if not isinstance(item, os.PathLike):
        raise ValueError(f"{place} is of the type {type(item).__name__}. Give a text, a path, or a row as a dict.")
    corpus = read_data(select_files(Path(item).expanduser())).corpus
    return list(corpus if isinstance(corpus, list) else texts_of(corpus))
