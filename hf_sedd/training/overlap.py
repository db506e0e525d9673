"""Takes what a model was trained on out of the text that its bound is measured on.

Texts are compared without their case and whitespace, so a copy that was wrapped or saved anew is still a copy.
"""

import re
import unicodedata
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cache

import numpy as np
from numpy.typing import NDArray

from hf_sedd.chats import Chat
from hf_sedd.corpus import Corpus, Documents, texts_of
from hf_sedd.rows import Pair

PASSAGE = 32  # characters, or about seven words: independent texts seldom share so many. A power of two.
NATURAL_REPEATS = 0.1  # the share of a text that stock phrases and short lines, such as speakers' names, may make up
CHARACTERS_AT_ONCE = 2**20
LONGEST_COPY = 2**18  # a longer line or text is found by its passages alone
LINE = re.compile("[^\n\r\v\f\x1c-\x1e\x85\u2028\u2029]+")
MULTIPLIER = 0x9E3779B97F4A7C15
# They differ, so that no passage that runs from one text into the next is found.
BETWEEN_HELD_OUT, BETWEEN_SEEN = "\0", "\1"

Mask = NDArray[np.bool_]


@dataclass(frozen=True)
class Exchange:
    """A reply, and the prompt or message that it answers."""

    prompt: str
    reply: str

    @property
    def text(self) -> str:
        return f"{self.prompt}\n{self.reply}"


def unseen_part(held_out: Corpus, seen: Sequence[Corpus]) -> Corpus:
    """`held_out` without the rows, replies and passages that are in any of `seen`. It may be left empty."""
    if not held_out:
        return held_out
    seen_texts = [text for corpus in seen for text in _texts(corpus)]
    if isinstance(held_out, list):
        return _unseen_rows(held_out, seen_texts)
    kept = _unseen_texts(_texts(held_out), seen_texts)
    return "".join(kept) if isinstance(held_out, str) else Documents(tuple(kept))


def scored_characters(corpus: Corpus) -> int:
    if isinstance(corpus, list):
        return sum(len(exchange.reply) for row in corpus for exchange in _exchanges(row).values())
    return sum(map(len, _texts(corpus)))


def _unseen_texts(texts: list[str], seen: list[str]) -> list[str]:
    copies = _copies(set(_whole_texts_and_lines(texts)), seen)
    opening = _fold(texts[0])
    # The split may have cut the first text too short to hold a passage.
    if len(opening) < PASSAGE and any(opening in _fold(part) for part in _overlapping_parts(seen)):
        copies.add(opening)
    texts = [text for text in texts if _fold(text) not in copies]
    texts = [_without(text, mask) for text, mask in zip(texts, _seen_passages(texts, seen), strict=True)]

    # Where many lines are copies, the file is a list with a row on each line.
    new_lines = [[line for line in text.splitlines(keepends=True) if _fold(line) not in copies] for text in texts]
    shorter = list(map("".join, new_lines))
    if sum(map(len, shorter)) < (1 - NATURAL_REPEATS) * sum(map(len, texts)):
        texts = shorter
    return [text for text in texts if text.strip()]


def _unseen_rows(rows: list[Pair | Chat], seen: list[str]) -> list[Pair | Chat]:
    exchanges = [exchange for row in rows for exchange in _exchanges(row).values()]
    copies = _copies({_fold(exchange.text) for exchange in exchanges}, seen)
    masks = _seen_passages([exchange.reply for exchange in exchanges], seen)
    learnt = {
        exchange
        for exchange, mask in zip(exchanges, masks, strict=True)
        if _fold(exchange.text) in copies or mask.mean() > NATURAL_REPEATS
    }
    kept: list[Pair | Chat] = []
    for row in rows:
        turns = frozenset(turn for turn, exchange in _exchanges(row).items() if exchange in learnt)
        if len(turns) == len(_exchanges(row)):
            continue
        kept.append(replace(row, unscored=row.unscored | turns) if isinstance(row, Chat) else row)
    return kept


def _texts(corpus: Corpus) -> list[str]:
    if not isinstance(corpus, list):
        return list(texts_of(corpus))
    return [exchange.text for row in corpus for exchange in _exchanges(row).values()]


def _exchanges(row: Pair | Chat) -> dict[int, Exchange]:
    """By their turn."""
    if isinstance(row, Pair):
        return {0: Exchange(row.prompt, row.completion)}
    contents = ["", *(message.content for message in row.messages)]
    return {turn: Exchange(contents[turn], contents[turn + 1]) for turn in row.scored_turns}


def _fold(text: str) -> str:
    return "".join(unicodedata.normalize("NFKC", text).casefold().split())


def _overlapping_parts(texts: list[str]) -> Iterator[str]:
    for text in texts:
        for start in range(0, len(text), LONGEST_COPY):
            yield text[start : start + LONGEST_COPY + PASSAGE**2]


def _whole_texts_and_lines(texts: list[str]) -> Iterator[str]:
    for text in texts:
        lines = (line[0] for line in LINE.finditer(text) if line.end() - line.start() <= LONGEST_COPY)
        yield from filter(None, map(_fold, lines))
        if len(text) <= LONGEST_COPY:
            yield _fold(text)


def _copies(folded: set[str], seen: list[str]) -> set[str]:
    """Those of `folded` that are a whole text or a whole line of `seen`."""
    return folded.intersection(_whole_texts_and_lines(seen))


def _seen_passages(texts: list[str], seen: list[str]) -> list[Mask]:
    """For each text, which of its characters lie in a passage that `seen` has too."""
    joined = BETWEEN_HELD_OUT.join(texts)
    codes = _folded_codes(joined)
    places = np.flatnonzero(codes).astype(np.min_scalar_type(len(codes)))
    is_seen = _occur_in(_passage_hashes(codes[places]), BETWEEN_SEEN.join(seen))

    changes = np.zeros(len(joined) + 1, np.int8)
    changes[places[: len(is_seen)][is_seen]] += 1
    changes[places[PASSAGE - 1 :][is_seen] + 1] -= 1
    covered = changes.cumsum(dtype=np.int8) > 0
    masks, start = [], 0
    for text in texts:
        masks.append(covered[start : start + len(text)])
        start += len(text) + len(BETWEEN_HELD_OUT)
    return masks


def _occur_in(hashes: NDArray[np.uint64], text: str) -> Mask:
    if not len(hashes):
        return np.zeros(0, bool)
    ordered, places = np.unique(hashes, return_inverse=True)
    found = np.zeros(len(ordered), bool)
    carried = np.zeros(0, np.uint32)
    for start in range(0, len(text), CHARACTERS_AT_ONCE):
        codes = _folded_codes(text[start : start + CHARACTERS_AT_ONCE])
        codes = np.concatenate([carried, codes[codes != 0]])
        carried = codes[1 - PASSAGE :]
        passages = np.sort(_passage_hashes(codes))  # in order, the search stays in the processor's cache
        nearest = np.searchsorted(ordered, passages).clip(max=len(ordered) - 1)
        found[nearest[ordered[nearest] == passages]] = True
    return found[places]


def _passage_hashes(codes: NDArray[np.uint32]) -> NDArray[np.uint64]:
    """One for each place where a passage starts. Each round joins the hashes of two halves."""
    hashes, width = codes.astype(np.uint64), 1
    while width < PASSAGE:
        first_halves = hashes[:-width] * np.uint64(MULTIPLIER)
        first_halves ^= first_halves >> np.uint64(29)
        first_halves += hashes[width:]
        hashes, width = first_halves, 2 * width
    return hashes


def _folded_codes(text: str) -> NDArray[np.uint32]:
    """A number for each character: the same for both cases of a letter, and 0 for whitespace."""
    return _folding()[np.frombuffer(text.encode("utf-32-le", "surrogatepass"), np.uint32)]


@cache
def _folding() -> NDArray[np.uint32]:
    table = np.arange(1, 0x110001, dtype=np.uint32)
    table[:0x10000] = [0 if each.isspace() else 1 + ord(each.lower()[0]) for each in map(chr, range(0x10000))]
    return table


def _without(text: str, seen: Mask) -> str:
    """A scrap beside a seen passage goes too: in an edited copy, it is more of the same."""
    if not seen.any():
        return text
    edges = np.flatnonzero(np.diff(seen, prepend=True, append=True)).reshape(-1, 2)
    pieces = (text[start:end] for start, end in edges)
    return "".join(piece for piece in pieces if len(_fold(piece)) >= PASSAGE)
