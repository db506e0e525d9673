"""Among quotations that overlap, the ones that are whole values.

Every further word costs a reply some probability, so the likeliest is often the first half of a name. The backbone's
scores are therefore weighed with a preference for a whole run of capitalised words, and against one that joins two.
"""

import re
from collections.abc import Sequence

from system_one.prompting.states import State
from system_one.readouts.found import COMPANY_FORM, Found
from system_one.values.ranges import Span, overlaps
from system_one.values.words import find_whole

NAME_WORD, COUNTED_WORDS = 0.7, 5
CUT_END, CUT_START, CUT_AT_OF, JOINT = 4.0, 1.5, 2.0, 1.5

_GOES_ON = re.compile(r" [^\W\da-z]\w")
_GOES_ON_BY_OF = re.compile(r" (?:of|for) [A-Z]\w")
_BEGAN_EARLIER = re.compile(r"(?<=\w )[A-Z]\w+ \Z")
_JOINT = re.compile(rf" / | and |(?!{COMPANY_FORM.pattern})[,;(] ")


def best_extents(found: Sequence[Found], state: State, margin: float) -> list[Found]:
    """Those within `margin` of the strongest, best first, no two of which overlap."""
    floor = max((each.strength for each in found), default=0) - margin
    placed = [(each, _places(each, state)) for each in found if each.strength > floor]
    placed.sort(key=lambda pair: -pair[0].strength - max(wholeness(place, state.plain) for place in pair[1]))
    kept, taken = [], list[Span]()
    for each, places in placed:
        free = [place for place in places if not overlaps(place, taken)]
        if free:
            taken += free
            span = max(free, key=lambda place: wholeness(place, state.plain))
            kept.append(each if each.figure else Found(span, None, each.strength))
    return kept


def _places(found: Found, state: State) -> list[Span]:
    if found.figure:
        return [found.figure]
    return find_whole(state.plain[slice(*found.span)], state.plain) or [found.span]


def wholeness(span: Span, text: str) -> float:
    """How much a quotation looks like all of one value, in log-odds."""
    (start, end), quoted = span, text[slice(*span)]
    words = quoted.split() or [quoted]
    begins_name, ends_name = words[0][0].isupper(), words[-1][0].isupper()
    has_long_small_word = any(not word[0].isalnum() or (len(word) > 3 and word[0].islower()) for word in words)
    is_name = begins_name and not words[-1][0].islower() and not has_long_small_word
    score = NAME_WORD * (min(len(words), COUNTED_WORDS) - 1) if is_name else 0.0
    score -= JOINT * len(_JOINT.findall(quoted))
    if begins_name and _BEGAN_EARLIER.search(text, max(start - 30, 0), start):
        score -= CUT_START
    if ends_name and _GOES_ON.match(text, end):
        score -= CUT_END
    if ends_name and _GOES_ON_BY_OF.match(text, end):
        score -= CUT_AT_OF
    return score
