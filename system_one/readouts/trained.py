"""The readouts that a backbone must be trained for. A stock backbone's artifact does not carry them."""

from collections.abc import Callable
from typing import Any

from system_one.prompting.builder import PromptBuilder
from system_one.questions.base import Question
from system_one.questions.boxes import Box
from system_one.questions.estimate import Estimate
from system_one.questions.options import Choice, MultipleChoice, Noul, Score
from system_one.questions.spans import Text
from system_one.readouts.base import Readout
from system_one.readouts.boxes import boxes_by_code
from system_one.readouts.codes import choice_by_code, estimate_by_code, multiple_by_code, noul_by_code, score_by_code
from system_one.readouts.pointer import span_by_pointer

# The most particular type first.
TRAINED: dict[type[Question], Callable[[Any, PromptBuilder], Readout]] = {
    Noul: noul_by_code,
    MultipleChoice: multiple_by_code,
    Choice: choice_by_code,
    Score: score_by_code,
    Estimate: estimate_by_code,
    Box: boxes_by_code,
    Text: span_by_pointer,
}
