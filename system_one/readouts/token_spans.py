"""From a backbone's scores for the state's tokens to a span of its characters."""

from bisect import bisect_right
from collections.abc import Sequence
from itertools import groupby

import torch
from torch.nn.functional import pad

from system_one.prompting.states import State
from system_one.values.ranges import Span


def best_span(start: torch.Tensor, end: torch.Tensor, longest: int) -> tuple[int, int]:
    """The first and last token that maximise start + end, at most `longest` tokens in all."""
    longest = min(longest, len(end))
    best_ends, lengths = pad(end, (0, longest - 1), value=-torch.inf).unfold(0, longest, 1).max(1)
    first = int((start + best_ends).argmax())
    return first, first + int(lengths[first])


def trimmed(state: State, start: int, end: int) -> Span | None:
    """Without spaces, or the JSON that a token such as `+",` holds beside the end of a value."""
    touched = [value for value in state.values if value.start < end and start < value.end]
    if len(touched) == 1 and not any(map(str.isalnum, state.text[start : touched[0].start])):
        start = max(start, touched[0].start)
    if len(touched) == 1 and not any(map(str.isalnum, state.text[touched[0].end : end])):
        end = min(end, touched[0].end)
    inner = state.text[start:end]
    start += len(inner) - len(inner.lstrip())
    return (start, start + len(inner.strip())) if inner.strip() else None


def stretches(state: State, offsets: Sequence[Span]) -> list[range]:
    """The tokens of each JSON value, and those between two values. A plain text is one stretch."""

    def place(token: int) -> tuple[int, bool]:
        start, end = offsets[token]
        following = bisect_right(state.values, start, key=lambda value: value.end)
        return following, following < len(state.values) and state.values[following].start < end

    groups = (list(tokens) for _, tokens in groupby(range(len(offsets)), place))
    return [range(tokens[0], tokens[-1] + 1) for tokens in groups]
