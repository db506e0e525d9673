"""Which of the places that say the same thing a question means, going by the keys of a JSON state."""

import re
from collections.abc import Sequence

from system_one.prompting.states import State
from system_one.values.ranges import Span

_ORDINALS = ("first", "second", "third", "fourth", "fifth", "sixth", "seventh", "eighth", "ninth", "tenth")
_FILLERS = frozenset(("a", "an", "the", "of", "is", "in", "for", "what", "which"))


def best_named(spans: Sequence[Span], state: State, instructions: str) -> list[Span]:
    """Those of `spans` whose keys share the most words with the question, and then whose neighbouring values do.

    The neighbours tell records apart: the price of the ink is the one beside "ink".
    """
    if len(spans) < 2 or not state.values:
        return list(spans)
    asked, records = _stems(instructions), dict[str, set[str]]()
    for value in state.values:
        parent = value.pointer.rpartition("/")[0]
        records.setdefault(parent, set()).update(_stems(state.text[value.start : value.end]) & asked)

    def fit(span: Span) -> tuple[int, int, bool]:
        if not (value := state.value_at(*span)):
            return -1, 0, False  # it is a key
        named = _stems(_keys_in_words(value.pointer)) & asked
        return len(named), len(records[value.pointer.rpartition("/")[0]]), span == (value.start, value.end)

    fits = [fit(span) for span in spans]
    best = max(fits)
    return [span for span, each in zip(spans, fits, strict=True) if each == best]


def are_rival_fields(spans: Sequence[Span], state: State) -> bool:
    """Whether several of them are each all of a JSON value, so that naming one would be a guess."""
    return len(set(spans) & {(value.start, value.end) for value in state.values}) > 1


def _keys_in_words(pointer: str) -> str:
    """/stops/0 is the first of the stops."""
    keys = [key.replace("~1", "/").replace("~0", "~") for key in pointer.split("/")[1:]]
    ordinals = {str(index): word for index, word in enumerate(_ORDINALS)}
    return " ".join(ordinals.get(key, key) for key in keys)


def _words(text: str) -> list[str]:
    return re.findall(r"[^\W\d_]+|\d+", re.sub(r"(?<=[a-z])(?=[A-Z])", " ", text).casefold())


def _stems(text: str) -> set[str]:
    """Crude, but enough for "shipped" to meet "shipping" and "ship"."""
    stems = (re.sub(r"(?<=...)(?:ing|ed|es|e|(?<!s)s)$", "", word) for word in _words(text) if word not in _FILLERS)
    return {re.sub(r"([a-z])\1$", r"\1", stem) for stem in stems}
