"""Spans for trained checkpoints. At the start and end slots, position j scores h_slot · h_j / √d.

The candidates are position 0, which means absent, and the state's tokens.
"""

from dataclasses import dataclass

from system_one.prompting.builder import PromptBuilder
from system_one.questions.spans import SpanReading, Text
from system_one.readouts.base import Readout, unit_note
from system_one.readouts.token_spans import best_span, trimmed
from system_one.values.ranges import Span
from system_one.values.words import to_whole_words


@dataclass(frozen=True)
class PointerReading(SpanReading):
    offsets: list[Span]
    """The characters of candidates 1, 2, ..."""

    def candidates_of(self, span: Span | None) -> list[int]:
        """The start and the end that spell `span`."""
        inside = [
            index for index, (low, high) in enumerate(self.offsets, 1) if span and low < span[1] and span[0] < high
        ]
        return [inside[0], inside[-1]] if inside else [0, 0]


def span_by_pointer(question: Text, builder: PromptBuilder) -> Readout:
    wording, tokens = builder.wording, builder.state_tokens
    prompt = builder.ask(question.instructions, unit_note(getattr(question, "unit", None), builder) + wording.point, "")
    slots = builder.tree.want(
        [place.node for place in builder.markers(prompt, [wording.start_marker, wording.end_marker])]
    )
    yield
    candidates = tokens.hidden.values
    start, end = (slots.values @ candidates.T / candidates.shape[-1] ** 0.5).log_softmax(-1)
    best = best_span(start[1:].detach(), end[1:].detach(), question.max_tokens) if tokens.offsets else None
    characters = trimmed(builder.state, tokens.offsets[best[0]][0], tokens.offsets[best[1]][1]) if best else None
    if characters and builder.settings.whole_words:
        characters = to_whole_words(builder.state.text, characters)
    characters = characters and builder.tokenizer.over_unknown_runs(builder.state.text, characters)
    return PointerReading((start, end), 1 - float(start[0].detach().exp()), characters, tokens.offsets)
