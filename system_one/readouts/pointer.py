"""Spans for trained checkpoints. At the start and end slots, position j scores h_slot · h_j / √d.

The candidates are position 0, which means absent, and the state's tokens.
"""

from dataclasses import dataclass

import torch
from torch.nn.functional import pad

from system_one.prompting.builder import PromptBuilder
from system_one.prompting.states import State
from system_one.questions.spans import SpanReading, Text
from system_one.readouts.base import Readout, unit_note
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
    characters = _trimmed(builder.state, tokens.offsets[best[0]][0], tokens.offsets[best[1]][1]) if best else None
    if characters and builder.settings.whole_words:
        characters = to_whole_words(builder.state.text, characters)
    return PointerReading((start, end), 1 - float(start[0].detach().exp()), characters, tokens.offsets)


def best_span(start: torch.Tensor, end: torch.Tensor, longest: int) -> tuple[int, int]:
    """The first and last token that maximise start + end, at most `longest` tokens in all."""
    longest = min(longest, len(end))
    best_ends, lengths = pad(end, (0, longest - 1), value=-torch.inf).unfold(0, longest, 1).max(1)
    first = int((start + best_ends).argmax())
    return first, first + int(lengths[first])


def _trimmed(state: State, start: int, end: int) -> Span | None:
    """Without spaces, or the JSON that a token such as `+",` holds beside the end of a value."""
    touched = [value for value in state.values if value.start < end and start < value.end]
    if len(touched) == 1 and not any(map(str.isalnum, state.text[start : touched[0].start])):
        start = max(start, touched[0].start)
    if len(touched) == 1 and not any(map(str.isalnum, state.text[touched[0].end : end])):
        end = min(end, touched[0].end)
    inner = state.text[start:end]
    start += len(inner) - len(inner.lstrip())
    return (start, start + len(inner.strip())) if inner.strip() else None
