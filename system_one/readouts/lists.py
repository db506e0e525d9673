"""Lists. What has been found is blanked out of the state, which is asked about again until nothing more turns up."""

import re
from collections.abc import Callable, Generator, Sequence
from dataclasses import replace
from statistics import mean
from typing import Any

from system_one.prompting.builder import PromptBuilder
from system_one.prompting.states import State
from system_one.prompting.view import View
from system_one.questions.lists import MAX_VALUES, ListReading, ValueList
from system_one.questions.rivals import sigmoid
from system_one.questions.spans import SpanReading, Text
from system_one.readouts.base import Readout, together
from system_one.readouts.checks import is_listed, is_right_kind
from system_one.readouts.extents import best_extents
from system_one.readouts.found import Found, quotes_of
from system_one.readouts.search import Breadth
from system_one.values.ranges import Span, overlaps
from system_one.values.words import find_whole

BLANK = "..."
FOR_MANY = Breadth(starts=16, margin=7.5, later=7.5, reach=7.5)
# The weights of an item's log-odds, rounded from logistic fits on candidates from CrossNER's and NLU++'s training rows.
KIND, LEADERS_KIND, LISTED, LEAD, STRENGTH, NEIGHBOUR = 0.32, 0.72, 0.5, 0.21, 0.1, 0.8
HOPELESS_KIND, LEADERS = -3.0, 3.0
CROWD = 5  # so many values in one reading may have crowded out others

_ONLY_SEPARATORS = re.compile(r"(?:[\s,;()/]|\b(?:and|or|the)\b)*")


def list_by_quoting(question: ValueList, builder: PromptBuilder) -> Readout:
    """Asked for just one value, a backbone spreads its bets over them all, and shows where each one ends."""
    state, item = builder.state, question.item
    whole = View.whole(state).punctuated(builder.wording.line_end)
    shown, items, blanked, tried = builder.showing(whole.state), list[SpanReading](), list[Span](), set[object]()
    is_checked = bool(builder.wording.check_kind and builder.wording.check_listed)
    while True:
        view = whole.blanked(blanked, BLANK)
        asking = shown.showing(view.state)
        found = yield from quotes_of(item, asking, view, FOR_MANY, builder.wording.quote_one)
        asking.tree.encoded.clear()
        found = best_extents([each for each in found if not overlaps(each.span, blanked)], state, FOR_MANY.margin)
        found = [each for each in found if item.value_at(each.span, state) not in tried]
        if is_checked:
            odds = yield from _checked(found, item, state, shown)
        else:  # only the best can be trusted
            found = sorted(found, key=lambda each: -each.strength)[:1]
            odds = [each.strength - builder.settings.listing_bias for each in found]
        tried |= {item.value_at(each.span, state) for each in found}
        kept = [each.span for each, log_odds in zip(found, odds, strict=True) if log_odds >= 0]
        for each, log_odds in zip(found, odds, strict=True):
            others = [*blanked, *(span for span in kept if span != each.span)]
            free = [place for place in item.occurrences(each.span, state) if not overlaps(place, others)]
            items.append(SpanReading((), sigmoid(log_odds), free[0] if free else each.span))
        listed = sorted((each for each in items if each.found >= 0.5), key=lambda each: -each.found)
        if len(listed) > MAX_VALUES:
            return ListReading((), listed[:MAX_VALUES], more=listed[MAX_VALUES].found)
        if len(kept) < (CROWD if is_checked else 1):
            return ListReading((), items)
        for place in (place for span in kept for place in _mentions(span, question, state)):
            if not overlaps(place, blanked):
                blanked.append(place)


def _checked(
    found: Sequence[Found], item: Text, state: State, shown: PromptBuilder
) -> Generator[None, None, list[float]]:
    """Each one's log-odds of belonging. One that is listed beside a sure value gains by it."""
    values = [" ".join(state.quote(*each.span).split()) for each in found]
    kinds = yield from together([is_right_kind(item.instructions, value, shown) for value in values])
    hopeful = [index for index, kind in enumerate(kinds) if kind > HOPELESS_KIND]
    answers = yield from together([is_listed(item.instructions, values[index], shown) for index in hopeful])
    shown.tree.encoded.clear()
    listed = dict(zip(hopeful, answers, strict=True))
    best = max((each.strength for each in found), default=0.0)
    leads = [each.strength - best for each in found]
    # If even its favourites are of another kind, the state has none of this one.
    shared = LEADERS_KIND * mean([kind for kind, lead in zip(kinds, leads, strict=True) if lead > -LEADERS] or [0])
    shared -= shown.settings.listing_bias
    odds = [
        KIND * kinds[index] + LISTED * listed.get(index, 0) + LEAD * leads[index] + STRENGTH * each.strength + shared
        for index, each in enumerate(found)
    ]

    def support(own: Span) -> float:
        beside = (log_odds for each, log_odds in zip(found, odds, strict=True) if _are_listed(own, each.span, state))
        return max(map(sigmoid, beside), default=0)

    return [log_odds + NEIGHBOUR * support(each.span) for each, log_odds in zip(found, odds, strict=True)]


def _are_listed(one: Span, other: Span, state: State) -> bool:
    first, second = sorted([one, other])
    return one != other and bool(_ONLY_SEPARATORS.fullmatch(state.plain, first[1], second[0]))


def _mentions(span: Span, question: ValueList, state: State) -> list[Span]:
    """Each place that gives the same value, whole. The 18 of -18 is another."""
    places = (span, *find_whole(state.text[slice(*span)], state.text, re.IGNORECASE))
    same = (place for place in places if question.means(place, [span], state))
    return [state.with_whole_escapes(*question.item.read(place, state)[0] or place) for place in same]


def one_by_one(question: ValueList, builder: PromptBuilder, read_one: Callable[..., Any]) -> Readout:
    """For a readout that gives just its best span."""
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
        for start, end in _mentions(span, question, state):
            text = text[:start] + BLANK[: end - start].ljust(end - start) + text[end:]  # so that spans hold
        builder = first.about(replace(state, text=text))
