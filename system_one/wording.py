"""The words around a user's state and question. An artifact stores its own, so these are only the defaults."""

from dataclasses import dataclass, fields
from string import Formatter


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
        for field in fields(self):
            text = getattr(self, field.name)
            if isinstance(field.default, tuple):
                if not (isinstance(text, list | tuple) and text and all(isinstance(each, str) for each in text)):
                    raise ValueError(f"The wording's {field.name!r} must be a list of texts, not {text!r}.")
                object.__setattr__(self, field.name, tuple(text))
            elif not isinstance(text, str):
                raise ValueError(f"The wording's {field.name!r} must be text, not {text!r}.")
            elif (wanted := _placeholders(str(field.default))) and _placeholders(text) != wanted:
                raise ValueError(
                    f"The wording's {field.name!r} must hold exactly these placeholders: {sorted(wanted)}."
                )


def _placeholders(template: str) -> set[str]:
    return {name for _, name, _, _ in Formatter().parse(template) if name is not None}
