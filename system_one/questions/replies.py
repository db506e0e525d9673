"""A reply's keys, for editors and type checkers. At run time it is a plain dict."""

from typing import NotRequired, TypedDict


class Answer(TypedDict, total=False):
    """One question's answer. Which keys it has depends on its `type`."""

    type: str
    noul: float
    """The probability of yes."""
    choice: str | None
    """Only that of an optional choice can be None."""
    none: float
    """Of an optional choice: the probability that no option fits."""
    choices: list[str]
    """Of a multiple choice: the options from 0.5."""
    score: float | None
    """A level's index."""
    legend: dict[str, object]
    """Each level as it was given, by its index."""
    probabilities: dict[str, float]
    """By option, or by a level's index."""
    confidence: float
    """The top probability."""
    text: str | None
    """The state's own words."""
    number: float | None
    unit: str | None
    interval: list[float]
    """An estimate's central 80%."""
    date: str | None
    """In ISO 8601."""
    span: list[int] | None
    """The half-open range of `text` in the state, in characters."""
    path: str | None
    """The RFC 6901 pointer of the JSON value that holds `text`."""
    found: float
    """The probability that the state holds an answer."""
    values: list["Answer"]
    """A list's items."""
    more: float
    """The probability that a list left one out."""
    box: dict[str, float] | None
    boxes: list[dict[str, float]]
    count: int
    presence: list[float]
    at_least: bool
    abstained: bool
    cannot_read: str
    """The part of the request that the backbone cannot read, such as "state". The answer then has no value."""
    prediction_set: list[str | None]
    window: list[int] | dict[str, list[int]]
    """The part of a long state that decided, in characters. A multiple choice has one for each option."""


class Usage(TypedDict):
    """The tokens that were read. None is ever written."""

    input_tokens: int
    output_tokens: int


class Reply(TypedDict):
    """The `answers` by their questions' names, the `usage`, and any `warnings`."""

    answers: dict[str, Answer]
    usage: Usage
    warnings: NotRequired[list[str]]
