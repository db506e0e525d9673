"""What readouts share.

A readout is a generator. It puts prompts and slots into the builder's tree, yields so that the model can fill them
together with every other question's, and returns a Reading. One that needs a second pass yields twice.
"""

from collections.abc import Generator, Sequence

import torch

from system_one.prompting.builder import PromptBuilder
from system_one.questions.base import Reading
from system_one.questions.options import Noul, Option

Readout = Generator[None, None, Reading]


def normalised(scores: Sequence[torch.Tensor]) -> Reading:
    return Reading(tuple(each.log_softmax(-1) for each in scores))


def yes_no_request(question: Noul, builder: PromptBuilder) -> str:
    wording = builder.wording
    meanings = [
        wording.criteria.format(side=side, description=option.description)
        for side, option in zip((wording.yes, wording.no), reversed(question.options), strict=True)
        if option.description
    ]
    return "".join(meanings) + wording.yes_no


def unit_note(unit: str | None, builder: PromptBuilder) -> str:
    return builder.wording.unit.format(unit=unit) if unit else ""


def described(option: Option, builder: PromptBuilder) -> str:
    return one_line(option, builder.settings.option_style)


def one_line(option: Option, style: str) -> str:
    """An option on one line, so that no description can pass for another option."""
    if option.description is None:
        text = option.name
    else:
        text = option.description if style == "desc" else f"{option.name}: {option.description}"
    return " ".join(text.split())


def in_words(options: Sequence[Option]) -> list[Option]:
    """card_arrival reads as "card arrival", unless that would make two options one."""
    worded = [Option(" ".join(option.name.replace("_", " ").split()), option.description) for option in options]
    return worded if len({option.name for option in worded}) == len(options) else list(options)
