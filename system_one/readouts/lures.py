"""How far to discount a quotation. A form has something of the right look for nearly any question."""

import re

from system_one.prompting.states import State
from system_one.questions.spans import Text
from system_one.questions.values import dates_in
from system_one.values.ranges import Span

FEW_FIGURES, MANY_FIGURES = 2, 6
NAME_LURE, OTHER_KIND_LURE = 0.7, 1.7  # beside that of a code

_FIGURE = re.compile(r"\S*\d\S*")
_LABELLED_FIGURE = re.compile(r"[^\W\d]:\s+(?:\S+ )?\S{0,3}\d")
_TELEPHONE = re.compile(
    r"\+\d[\d ()-]{7,}|\(?\d{2,4}\) ?[\d -]{7,}|0\d{1,4}[ -]\d{3,}(?:[ -]?\d{3,})+|\d{3}-\d{3}-\d{4}"
)
_NOBODY = re.compile(r"(?:dear )?(?:sirs?(?: or |/)?)?(?:madam)?|(?:to )?whom it may concern|n/?a|tb[acd]", re.I)
_ASKS_TELEPHONE = re.compile(r"phone|\btel\b|mobile|cell|fax|call|contact|ring|reach", re.IGNORECASE)
_ASKS_CODE = re.compile(r"number|\bno\b|code|\bid\b|reference", re.IGNORECASE)
# The kinds of date that are never each other. Any other two, such as an order's and an invoice's, may well be one.
_DATE_ROLES = {
    "made": "invoice|issue|bill|statement|receipt|document|order|purchase",
    "due": "due",
    "delivery": "delivery|ship(?:ping|ment)?|dispatch",
    "birth": "birth",
    "expiry": "expiry|expiration",
}
_DATE_ROLE = re.compile(
    "|".join(rf"(?P<{role}>\b(?:(?:{words}) date|date of (?:{words}))\b)" for role, words in _DATE_ROLES.items()),
    re.IGNORECASE,
)
LABEL_CHARACTERS = 40


def is_another_date(instructions: str, before: str) -> bool:
    """Whether the label that ends `before` names another kind of date than the question does."""
    asked = {match.lastgroup for match in _DATE_ROLE.finditer(instructions)}
    label = re.split(r"[\d\n]", before[-LABEL_CHARACTERS:].rstrip(": \t"))[-1]
    headings = list(_DATE_ROLE.finditer(label))  # several in a row head columns, and the last is not this value's
    if len(asked) != 1 or len(headings) != 1 or headings[0].end() < len(label):
        return False
    return headings[0].lastgroup not in asked


def crowding(state: State) -> float:
    """From 0 for a sentence to 1 for a form."""
    labels = 0 if state.values else len(_LABELLED_FIGURE.findall(state.text))
    figures = len(_FIGURE.findall(state.text)) + 2 * labels
    return min(max((figures - FEW_FIGURES) / (MANY_FIGURES - FEW_FIGURES), 0), 1)


def lure(question: Text, span: Span, state: State) -> float:
    """The share of the setting `figures_bias` that a quotation bears in a form."""
    if question.has_parsed_value:
        return OTHER_KIND_LURE if is_another_date(question.instructions, state.plain[: span[0]]) else question.lure
    if _NOBODY.fullmatch(state.plain, *span):
        return OTHER_KIND_LURE
    if not _FIGURE.search(state.plain, *span):
        return NAME_LURE
    if _ASKS_CODE.search(question.instructions) and not _ASKS_TELEPHONE.search(question.instructions):
        is_date = any(each.span == span and each.value for each in dates_in(state))
        if is_date or _TELEPHONE.fullmatch(state.plain, *span):
            return OTHER_KIND_LURE
    return question.lure
