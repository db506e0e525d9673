"""What readouts share.

A readout is a generator. It puts prompts and slots into the builder's tree, yields so that the model can fill them
together with every other question's, and returns a Reading. One that needs a second pass yields twice.
"""

from collections.abc import Generator, Sequence
from typing import TypeVar

import torch

from system_one.prompting.builder import PromptBuilder
from system_one.questions.base import Reading
from system_one.questions.noul import Noul

T = TypeVar("T")
Readout = Generator[None, None, Reading]


def together(readouts: Sequence[Generator[None, None, T]]) -> Generator[None, None, list[T]]:
    """Runs several in the same passes, and gives what each returns."""
    returned: dict[int, T] = {}
    while True:
        for index, readout in enumerate(readouts):
            if index not in returned:
                try:
                    next(readout)
                except StopIteration as finished:
                    returned[index] = finished.value
        if len(returned) == len(readouts):
            return [returned[index] for index in range(len(readouts))]
        yield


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
