"""Lists: the question is asked for one value, that value is blanked out of the state, and it is asked again."""

from collections.abc import Callable
from dataclasses import replace
from typing import Any

from system_one.prompting.builder import PromptBuilder
from system_one.questions.lists import MAX_VALUES, ListReading, ValueList
from system_one.questions.spans import SpanReading
from system_one.readouts.base import Readout
from system_one.values.words import find_whole

BLANK = "..."


def one_by_one(question: ValueList, builder: PromptBuilder, read_one: Callable[..., Any]) -> Readout:
    state, first, items = builder.state, builder, list[SpanReading]()
    while True:
        item = yield from read_one(question.item, builder)
        if builder is not first:
            builder.tree.encoded.clear()
        text, span = builder.state.text, item.span
        if not span or not text[slice(*span)].strip(BLANK + " "):
            return ListReading((), items)
        if item.found < 0.5:
            return ListReading((), [*items, item])
        if len(items) == MAX_VALUES:
            return ListReading((), items, more=item.found)
        items.append(item)
        for place in (span, *find_whole(text[slice(*span)], text)):
            if question.means(place, [span], state):  # the 18 of -18 is another value
                start, end = state.with_whole_escapes(*question.item.read(place, state)[0] or place)
                text = text[:start] + BLANK[: end - start].ljust(end - start) + text[end:]  # so that spans hold
        builder = first.about(replace(state, text=text))
