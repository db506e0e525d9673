"""A backbone that learnt to give short answers stops before a clause's condition, without which it is untrue."""

import re

from system_one.prompting.states import State
from system_one.prompting.view import is_wrapped
from system_one.values.ranges import Span

CLAUSE_WORDS = 8

_ASKS_CLAUSE = re.compile(
    r"\b(?:is|are) the (?:\w+ ){0,3}(?:clause|provision)s?\W*\Z|\bwhich (?:clause|sentence)\b", re.I
)
_CONDITION = re.compile(
    r",?\s(?:provided|unless|except|if|only if|but only|subject to|[as][so] long as|on condition)\b"
)
_STOP = re.compile(r"(?<=\w\w)[.!?](?:\s+(?=[A-Z\d(])|\s*\Z)|\s*\n\s*")
_ABBREVIATION = re.compile(r"\b(?:Mrs?|Ms|Dr|Prof|St|No|Art|Sec|Inc|Ltd|Co|vs|para)\Z")


def whole_clause(span: Span, instructions: str, state: State) -> Span:
    """Its whole sentence if a clause is asked for, and a long quotation up to the end of a condition that follows."""
    wants_clause = _ASKS_CLAUSE.search(instructions)
    is_long = len(state.plain[slice(*span)].split()) >= CLAUSE_WORDS
    if not (wants_clause or (is_long and _CONDITION.match(state.plain, span[1]))):
        return span
    value = state.value_at(*span)
    low, high = (value.start, value.end) if value else (0, len(state.text))
    stops = [stop.span() for stop in _STOP.finditer(state.plain, low, high) if _ends_sentence(stop)]
    start = max([low, *(end for _, end in stops if end <= span[0])])
    end = min([high, *(begin for begin, _ in stops if begin >= span[1] - 1)])
    return start if wants_clause else span[0], max(end, span[1])


def _ends_sentence(stop: re.Match[str]) -> bool:
    line = stop.string[stop.string.rfind("\n", 0, stop.start()) + 1 : stop.start()]
    if stop[0][0] in ".!?":
        return not _ABBREVIATION.search(line)
    goes_on = line.endswith(",") or (is_wrapped(line) and (line.isupper() or stop.string[stop.end() :][:1].islower()))
    return stop[0].count("\n") > 1 or not goes_on
