"""Spans as they are read under the setting `quoting=1`. What a calibration stored about them holds for no other way.

The first pass ranks the places where a word starts, and the second scores up to 24 words from the best few.
"""

import re

from system_one.prompting.builder import PromptBuilder
from system_one.prompting.prompt import Prompt
from system_one.questions.occurrences import are_rival_fields
from system_one.questions.rivals import sigmoid
from system_one.questions.spans import SpanReading, Text
from system_one.readouts.base import Readout, unit_note
from system_one.readouts.quotations import Quotations
from system_one.readouts.search import Replies, log_sum, total
from system_one.values.ranges import overlaps

STARTS, DIFFERENT_STARTS = 12, 4
CANDIDATES, WORDS = 32, 24
_BETWEEN_ITEMS = re.compile(r"[,;]\s|[\n，、；]|\s(?:and|or)(?!\S)|^(?:and|or)(?!\S)")


def span_in_two_passes(question: Text, builder: PromptBuilder, listed: bool = False) -> Readout:
    """A `listed` quotation is the reply's first item, so it ends where an item does."""
    wording, state = builder.wording, builder.state
    request = unit_note(getattr(question, "unit", None), builder) + wording.quote
    replies = Replies(builder.ask(question.instructions, request, wording.quote_lead), builder)
    quotations = Quotations(state)
    words, candidates = quotations.openings(), question.candidates(state)
    if listed and not question.has_free_form:  # with its numbers blanked, a state still has words that fit
        words = [word for word in words if overlaps(word, candidates)]
    firsts = {word: replies.first_token(word) for word in dict.fromkeys(state.text[start:end] for start, end in words)}
    absent = replies.absent()
    yield
    starts = {start: float(firsts[state.text[start:end]].values.sum()) for start, end in words}
    longest = min(question.max_words, WORDS)
    spans = [span for start in _best_starts(starts) for span in quotations.starting_at(start, longest)]
    if listed:
        spans = [span for span in spans if not _BETWEEN_ITEMS.search(state.plain[slice(*span)])]
        replies.closings = list({*replies.closings, *_separating_tokens(replies.prompt)})
    slots = {span: replies.quoting(state.text[slice(*span)]) for span in dict.fromkeys(spans + candidates[:CANDIDATES])}
    yield
    if not slots:
        return SpanReading((), 0.0, None)
    scores = {span: each.closed for span, each in slots.items()}
    bias = builder.settings.listing_bias if listed else builder.settings.quoting_bias
    found = sigmoid(log_sum(scores.values()) - total(absent) - bias)
    places = question.occurrences(max(scores, key=scores.__getitem__), state)
    return SpanReading((), found, places[0], has_rivals=are_rival_fields(places, state))


def _best_starts(starts: dict[int, float]) -> list[int]:
    levels = sorted(set(starts.values()), reverse=True)[:DIFFERENT_STARTS]
    return sorted((start for start in starts if starts[start] in levels), key=lambda start: -starts[start])[:STARTS]


def _separating_tokens(prompt: Prompt) -> list[int]:
    word = prompt.then("a")
    endings = (word.then(mark) for mark in (",", ";", " and", " or"))
    return [prompt.tree.tokens[prompt.tree.path(each.node, len(word))[0]] for each in endings if len(each) > len(word)]
