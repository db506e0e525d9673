"""Which readout reads which question."""

from collections.abc import Callable
from functools import partial
from typing import Any

from system_one.prompting.builder import PromptBuilder
from system_one.questions.base import Question
from system_one.questions.boxes import Box
from system_one.questions.estimate import Estimate
from system_one.questions.lists import ValueList
from system_one.questions.options import Choice, MultipleChoice, Noul, Score
from system_one.questions.spans import Text
from system_one.readouts.base import Readout
from system_one.readouts.lists import one_by_one
from system_one.readouts.names import choice_by_name, estimate_by_name, multiple_by_name, noul_by_name, score_by_name
from system_one.readouts.quoted import span_by_quoting
from system_one.settings import Settings

Reader = Callable[[Any, PromptBuilder], Readout]

# The most particular type first.
_STOCK: dict[type[Question], Reader] = {
    Noul: noul_by_name,
    MultipleChoice: multiple_by_name,
    Choice: choice_by_name,
    Score: score_by_name,
    Estimate: estimate_by_name,
    Text: span_by_quoting,
}


def reads_as_stock(settings: Settings) -> bool:
    """Whether it never needs a readout for trained backbones."""
    return (settings.readout, settings.spans, settings.trained_for) == ("names", "quoted", ())


def readout_for(question: Question, builder: PromptBuilder) -> Readout:
    if own := question.readout(builder):
        return own
    if isinstance(question, ValueList):
        reader = _reader(question.item, builder.settings)
        return one_by_one(question, builder, partial(reader, listed=True) if reader is span_by_quoting else reader)
    return _reader(question, builder.settings)(question, builder)


def _reader(question: Question, settings: Settings) -> Callable[..., Readout]:
    if isinstance(question, Box) and question.type not in settings.trained_for:
        raise ValueError(f"this model was not trained for {question.type} questions; `system-one train` can teach it")
    is_stock = settings.spans == "quoted" if isinstance(question, Text) else settings.readout == "names"
    if is_stock and not isinstance(question, Box):
        readers = _STOCK
    else:
        from system_one.readouts.trained import TRAINED

        readers = TRAINED
    return next(reader for kind, reader in readers.items() if isinstance(question, kind))
