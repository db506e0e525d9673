"""Spans for stock backbones: the reply opens a quotation, and only the state's own text may fill it.

The first pass ranks the places where a word starts. The second scores the text from the best few, with the closing
quote's probability after each word. `found` weighs all those quotations against replies such as "None".
"""

import re
from collections.abc import Sequence

import torch

from system_one.prompting.builder import PromptBuilder
from system_one.prompting.prompt import Prompt
from system_one.questions.occurrences import are_rival_fields
from system_one.questions.spans import SpanReading, Text
from system_one.readouts.base import Readout, unit_note
from system_one.readouts.quotations import Quotations
from system_one.runtime.tree import Slot

STARTS, DIFFERENT_STARTS = 12, 4
CANDIDATES = 32
_BETWEEN_ITEMS = re.compile(r"[,;]\s|[\n，、；]|\s(?:and|or)(?!\S)|^(?:and|or)(?!\S)")


def span_by_quoting(question: Text, builder: PromptBuilder, listed: bool = False) -> Readout:
    """A `listed` quotation is the reply's first item, so it ends where an item does."""
    wording, text = builder.wording, builder.state.text
    request = unit_note(getattr(question, "unit", None), builder) + wording.quote
    prompt = builder.ask(question.instructions, request, wording.quote_lead)
    quotations = Quotations(builder.state)
    words, candidates = quotations.openings(), question.candidates(builder.state.plain)
    if listed:
        words = [word for word in words if question.may_start_item(word, candidates)]
    depth = len(prompt) - (not builder.reply_end)  # from the opening quote on, since a word may merge with it
    firsts = {
        word: _first_token(prompt, word, depth) for word in dict.fromkeys(text[start:end] for start, end in words)
    }
    absent = [prompt.then(reply).tokens_from(depth) for reply in wording.absent]
    yield
    starts = {start: float(firsts[text[start:end]].values.sum()) for start, end in words}
    spans = [span for start in _best_starts(starts) for span in quotations.starting_at(start, question.max_words)]
    closings = _closing_tokens(prompt, builder)
    if listed:
        spans = [span for span in spans if not _BETWEEN_ITEMS.search(builder.state.plain[slice(*span)])]
        closings = list({*closings, *_separating_tokens(prompt)})
    spans += candidates[:CANDIDATES]
    slots = {}
    for start, end in dict.fromkeys(spans):
        quoted = prompt.then(text[start:end])
        merged = [] if text[end - 1].isalnum() else _merged_closings(quoted, builder, depth)
        slots[start, end] = quoted.tokens_from(depth), quoted.next_token(closings), merged
    yield
    if not slots:
        return SpanReading((), 0.0, None)
    scores = torch.stack([_closed_score(*each) for each in slots.values()])
    odds = scores.logsumexp(0) - torch.stack([reply.values.sum() for reply in absent]).logsumexp(0)
    odds = odds - (builder.settings.listing_bias if listed else builder.settings.quoting_bias)
    places = question.occurrences(list(slots)[scores.argmax()], builder.state)
    return SpanReading((), float(odds.sigmoid()), places[0], has_rivals=are_rival_fields(places, builder.state))


def _first_token(prompt: Prompt, word: str, depth: int) -> Slot:
    quoted = prompt.then(word)
    # A reply of its own may start with SentencePiece's bare space, which says nothing of the word.
    return quoted.tokens_from(depth, quoted.kept + 1 + (depth == len(prompt) and prompt.tokenizer.starts_bare(word)))


def _best_starts(starts: dict[int, float]) -> list[int]:
    levels = sorted(set(starts.values()), reverse=True)[:DIFFERENT_STARTS]
    return sorted((start for start in starts if starts[start] in levels), key=lambda start: -starts[start])[:STARTS]


def _closed_score(said: Slot, closing: Slot, merged: Sequence[Slot]) -> torch.Tensor:
    apart = said.values.sum() + closing.values.logsumexp(0)
    return torch.stack([apart, *(each.values.sum() for each in merged)]).logsumexp(0)


def _merged_closings(quoted: Prompt, builder: PromptBuilder, depth: int) -> list[Slot]:
    """The quotation closed in each way that makes one token of its last mark and the quote, as in `)"`."""
    quote = builder.wording.closing_quote
    closed = [quoted.then(quote + mark) for mark in ("", ".", ",")] if quote else []
    return [each.tokens_from(depth) for each in closed if each.kept < len(quoted) and len(each) <= len(closed[0])]


def _closing_tokens(prompt: Prompt, builder: PromptBuilder) -> list[int]:
    if builder.reply_end:
        return list(builder.tokenizer(builder.reply_end).ids[-1:])
    quote, word = builder.wording.closing_quote, prompt.then("a")
    endings = (word.then(ending) for ending in (quote, quote + ".", quote + ",", "." + quote, "," + quote))
    return list({prompt.tree.tokens[ending.node] for ending in endings if len(ending) == len(word) + 1})


def _separating_tokens(prompt: Prompt) -> list[int]:
    word = prompt.then("a")
    endings = (word.then(mark) for mark in (",", ";", " and", " or"))
    return [prompt.tree.tokens[prompt.tree.path(each.node, len(word))[0]] for each in endings if len(each) > len(word)]
