"""The words around a user's state and question. An artifact stores its own, so these are only the defaults."""

from dataclasses import dataclass, field, fields
from string import Formatter

NONE_OF_THESE = "none of these"
"""The name of the option that an optional choice adds. Calibrations find their question by it."""

CHECKS = {"check_stated": {"question", "state"}, "check_kind": {"question", "value"}, "check_listed": {"value"}}
LATER = {"digested": False}
"""Stored first uses hang on the settings' digest, which a phrase that is added must not move."""


@dataclass(frozen=True)
class Wording:
    """A prompt is `state`, `heading`, the instructions and a request; the reply opens with the matching lead."""

    plain_opening: str = ""
    plain_closing: str = "\n\n"
    """With `plain_opening`, the layout for a backbone without a chat template."""

    state: str = "Text: {state}\n\n"
    heading: str = "Question:"
    no_instructions: str = "Which of these fits the text?"
    unit: str = " Give it in {unit}."

    criteria: str = "\n{side} means: {description}"
    yes: str = "Yes"
    no: str = "No"
    yes_no: str = "\nAnswer yes or no."
    applies: str = '\nDoes "{option}" apply?'
    answer_lead: str = "Answer:"

    options: str = "\nOptions:\n{options}"
    label: str = "\nReply with a short label."
    label_lead: str = 'Label: "'
    level: str = ""
    level_lead: str = 'The best answer is "'
    estimate: str = "\nGive your best estimate, from {low} to {high}."
    estimate_lead: str = 'The best answer is "'
    closing_quote: str = '"'

    code: str = "\nReply with the code of the best option."
    code_each: str = "\nSay yes or no for each option."

    blanks: tuple[str, ...] = ("N/A", "[MASK]", " ")
    """States without content, on which a question's prior is measured."""

    absent: tuple[str, ...] = ("None", "No", "none", "no", "not", "Not", "N/A", "unknown", "Unknown", "I don")
    """How a reply starts when there is nothing to quote."""
    quote: str = "\nCopy the answer from the text."
    quote_lead: str = 'The answer is "'
    quote_one: str = field(default="\nCopy just one of them from the text.", metadata=LATER)
    """The request for a value of a list."""
    check_stated: str = field(default="", metadata=LATER)
    """Asks whether the {state} answers the {question}. An empty check is not made: small causal models fail them."""
    check_kind: str = field(default="", metadata=LATER)
    """Asks whether a {value} is the kind of thing that the {question} wants."""
    check_listed: str = field(default="", metadata=LATER)
    """Follows a list's question, and asks whether a {value} belongs in it."""
    line_end: str = field(default="", metadata=LATER)
    """What closes each line of a state that is quoted from, for a tokenizer that has no line break."""
    point: str = "\nPoint to the answer in the text."
    start_marker: str = "start:"
    end_marker: str = " end:"

    box: str = "\nGive its box in the picture."
    boxes: str = "\nGive a box for each one in the picture."
    presence_marker: str = " present:"
    edge_marker: str = " {edge}:"
    unrelated: tuple[str, ...] = (
        "The train leaves at nine.",
        "My sister likes green apples.",
        "Please reset the router.",
        "quarterly tax return",
        "What a wonderful concert!",
        "knee injury",
    )
    """Texts with nothing in common, on which a sentence encoder's zero is measured."""

    def __post_init__(self) -> None:
        for each in fields(self):
            text = getattr(self, each.name)
            if isinstance(each.default, tuple):
                if not (isinstance(text, list | tuple) and text and all(isinstance(each, str) for each in text)):
                    raise ValueError(f"The wording's {each.name!r} must be a list of texts, not {text!r}.")
                object.__setattr__(self, each.name, tuple(text))
            elif not isinstance(text, str):
                raise ValueError(f"The wording's {each.name!r} must be text, not {text!r}.")
            elif (wanted := _placeholders(str(each.default))) and _placeholders(text) != wanted:
                raise ValueError(f"The wording's {each.name!r} must hold exactly these placeholders: {sorted(wanted)}.")
            elif text and each.name in CHECKS and _placeholders(text) != CHECKS[each.name]:
                raise ValueError(f"The wording's {each.name!r} must be empty, or hold {sorted(CHECKS[each.name])}.")


def _placeholders(template: str) -> set[str]:
    return {name for _, name, _, _ in Formatter().parse(template) if name is not None}
