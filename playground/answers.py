"""A reply, laid out for the page."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass, replace
from itertools import pairwise
from typing import Any

import system_one
from playground.problems import in_page_words

COLOURS = 4


@dataclass(frozen=True)
class Card:
    title: str
    lines: list[Any]
    """As `answer_lines` gives them."""
    spans: list[tuple[int, int]]
    colour: int


@dataclass(frozen=True)
class Piece:
    text: str
    colour: int | None
    """That of the card which quotes it."""


@dataclass(frozen=True)
class Answers:
    text: str
    cards: list[Card]
    warnings: list[str]

    @classmethod
    def of(cls, text: str, questions: Mapping[str, Any], reply: Mapping[str, Any]) -> "Answers":
        cards: list[Card] = []
        for name, answer in reply["answers"].items():
            colour = sum(bool(card.spans) for card in cards) % COLOURS
            title = str(questions[name].get("instructions") or name)
            cards.append(Card(title, _lines(answer), list(_spans(answer)), colour))
        return cls(text, cards, [in_page_words(each) for each in reply.get("warnings", [])])

    @property
    def pieces(self) -> list[Piece]:
        """The text, if anything is quoted from it. Where quotations overlap, the shortest shows."""
        spans = [(start, end, card.colour) for card in self.cards for start, end in card.spans]
        if not spans:
            return []
        pieces = []
        for start, end in pairwise(sorted({0, len(self.text), *(edge for span in spans for edge in span[:2])})):
            over = [(high - low, colour) for low, high, colour in spans if low <= start and end <= high]
            pieces.append(Piece(self.text[start:end], min(over)[1] if over else None))
        return pieces


def _lines(answer: Mapping[str, Any]) -> list[Any]:
    """A level goes by its own name. The form never shows its index."""
    names = {f"{index} {name}": str(name) for index, name in answer.get("legend", {}).items()}
    return [replace(line, label=names.get(line.label, line.label)) for line in system_one.answer_lines(answer)]


def _spans(answer: Mapping[str, Any]) -> Iterator[tuple[int, int]]:
    fields = [field for record in answer.get("records") or [] for field in record["fields"].values()]
    for each in answer.get("values") or fields or [answer]:
        if each.get("span"):
            yield each["span"][0], each["span"][1]
