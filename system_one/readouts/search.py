"""The likeliest replies that quote a state, by a best-first search over the places where a word starts.

The first pass scores each word's first token, which bounds every quotation that starts there. Each further pass reads
on from the best starts, for as long as what follows could still make a likely reply.
"""

import math
from collections.abc import Generator, Iterable, Sequence
from dataclasses import dataclass

import torch

from system_one.prompting.builder import PromptBuilder
from system_one.prompting.prompt import Prompt
from system_one.questions.spans import Text
from system_one.readouts.quotations import Quotations
from system_one.runtime.tree import Slot
from system_one.values.ranges import Span

FIRST_WORDS, GROWTH = 4, 3
ROUNDS_OF_STARTS = 2
TYPED_SPANS = 6


@dataclass(frozen=True)
class Breadth:
    """How far a search looks, in starts for each pass and in log-probability below its best."""

    starts: int
    margin: float
    later: float
    """The margin for the starts that the first such pass left."""
    reach: float
    """A quotation is read on while it is within this of the best one, open as it is."""


@dataclass(frozen=True)
class Searched:
    scores: dict[str, float]
    """The log-probability of each quotation as the whole reply."""
    spans: dict[str, list[Span]]
    absent: float
    """That of a reply which says that there is nothing to quote."""


@dataclass(frozen=True)
class _Open:
    """A start that has been read for so many `words`. Nothing longer can score above the `bound`."""

    bound: float
    words: int = 0
    best: float = -math.inf


class Replies:
    """Slots for texts as the reply to one prompt."""

    def __init__(self, prompt: Prompt, builder: PromptBuilder) -> None:
        self.prompt, self._builder = prompt, builder
        # From the opening quote on, since a word may merge with it.
        self._depth = len(prompt) - (not builder.reply_end)
        self.closings = self._closing_tokens()

    def first_token(self, word: str) -> Slot:
        quoted = self.prompt.then(word)
        # A reply of its own may start with SentencePiece's bare space, which says nothing of the word.
        is_bare = self._depth == len(self.prompt) and self.prompt.tokenizer.starts_bare(word)
        return quoted.tokens_from(self._depth, quoted.kept + 1 + is_bare)

    def absent(self) -> list[Slot]:
        return [self.prompt.then(reply).tokens_from(self._depth) for reply in self._builder.wording.absent]

    def quoting(self, text: str) -> "Quoting":
        quoted = self.prompt.then(text)
        merged = [] if text[-1].isalnum() else self._merged_closings(quoted)
        return Quoting(quoted.tokens_from(self._depth), quoted.next_token(self.closings), merged)

    def _merged_closings(self, quoted: Prompt) -> list[Slot]:
        """The quotation closed in each way that makes one token of its last mark and the quote, as in `)"`."""
        quote = self._builder.wording.closing_quote
        closed = [quoted.then(quote + mark) for mark in ("", ".", ",")] if quote else []
        merged = [each for each in closed if each.kept < len(quoted) and len(each) <= len(closed[0])]
        return [each.tokens_from(self._depth) for each in merged]

    def _closing_tokens(self) -> list[int]:
        if self._builder.reply_end:
            return list(self._builder.tokenizer(self._builder.reply_end).ids[-1:])
        quote, word = self._builder.wording.closing_quote, self.prompt.then("a")
        endings = (word.then(ending) for ending in (quote, quote + ".", quote + ",", "." + quote, "," + quote))
        return list({word.tree.tokens[ending.node] for ending in endings if len(ending) == len(word) + 1})


@dataclass(frozen=True)
class Quoting:
    """A quotation's slots: its own tokens, those that may close it, and those of it with a closing mark merged in."""

    said: Slot
    closing: Slot
    merged: Sequence[Slot]

    @property
    def open(self) -> float:
        return float(self.said.values.sum())

    @property
    def closed(self) -> float:
        apart = self.said.values.sum() + self.closing.values.logsumexp(0)
        return float(torch.stack([apart, *(each.values.sum() for each in self.merged)]).logsumexp(0))


def log_sum(scores: Iterable[float]) -> float:
    scores = list(scores)
    most = max(scores, default=-math.inf)
    return most + math.log(sum(math.exp(score - most) for score in scores)) if most > -math.inf else most


def total(slots: Iterable[Slot]) -> float:
    """The log-probability that the reply starts in any of these ways."""
    return log_sum(float(slot.values.sum()) for slot in slots)


def search(
    replies: Replies, quotations: Quotations, breadth: Breadth, question: Text, typed: Sequence[Span]
) -> Generator[None, None, Searched]:
    """The likeliest of the `typed` spans are scored too, however far they fall below the best quotation."""
    text, openings, most_words = quotations.state.text, quotations.openings(), question.max_words
    if not question.has_free_form:
        inside = {place for span in typed for place in range(*span)}
        openings = [word for word in openings if word[0] in inside or word[1] - 1 in inside]
    firsts = {word: replies.first_token(word) for word in dict.fromkeys(text[a:b] for a, b in [*openings, *typed])}
    absent = replies.absent()
    yield
    bounds = {word: float(slot.values.sum()) for word, slot in firsts.items()}
    best = max((bounds[text[start:end]] for start, end in openings), default=0.0)
    frontier = {start: _Open(bounds[text[start:end]]) for start, end in openings}
    also = sorted(typed, key=lambda span: -bounds[text[slice(*span)]])[: max(TYPED_SPANS, breadth.starts // 2)]
    quoted: dict[str, Quoting] = {}
    scores: dict[str, float] = {}
    spans: dict[str, list[Span]] = {}
    first_words = FIRST_WORDS if question.has_free_form else 1
    unopened = breadth.starts * ROUNDS_OF_STARTS
    while True:
        starts = _worth_reading(frontier, best, breadth, unopened)
        unopened -= sum(not frontier[start].words for start in starts)
        lengths = {start: min(frontier[start].words * GROWTH or first_words, most_words) for start in starts}
        read = {start: quotations.starting_at(start, words) for start, words in lengths.items()}
        wanted = [*also, *(span for each in read.values() for span in each)]
        if not (starts or also):
            return Searched(scores, spans, total(absent))
        for span in wanted:
            places = spans.setdefault(text[slice(*span)], [])
            if span not in places:
                places.append(span)
        quoted |= {words: replies.quoting(words) for words in spans if words not in quoted}
        if len(quoted) > len(scores):
            yield
        scores |= {words: each.closed for words, each in quoted.items() if words not in scores}
        best, also = max(scores.values(), default=best), []
        for start, words in lengths.items():
            said = [text[slice(*span)] for span in read[start]]
            if said and words < min(most_words, quotations.words_from(start)):
                frontier[start] = _Open(quoted[said[-1]].open, words, max(scores[each] for each in said))
            else:
                del frontier[start]


def _worth_reading(frontier: dict[int, _Open], best: float, breadth: Breadth, unopened: int) -> list[int]:
    ranked = sorted(frontier, key=lambda start: -frontier[start].bound)
    margin = breadth.margin if unopened == breadth.starts * ROUNDS_OF_STARTS else breadth.later
    new = [start for start in ranked if not frontier[start].words and frontier[start].bound > best - margin]
    begun = [
        start
        for start in ranked
        if frontier[start].words and frontier[start].bound > max(best - breadth.reach, frontier[start].best - 2)
    ]
    return [*begun, *new[: min(breadth.starts, unopened)]]
