"""Which readout reads which kind of question."""

from collections.abc import Callable
from functools import partial

from system_one.prompting.builder import PromptBuilder
from system_one.questions.base import Question
from system_one.questions.lists import ValueList
from system_one.questions.records import Records
from system_one.questions.spans import Text
from system_one.readouts.base import Readout
from system_one.readouts.lists import list_by_quoting, one_by_one
from system_one.readouts.names import choice_by_name, estimate_by_name, multiple_by_name, noul_by_name, score_by_name
from system_one.readouts.quoted import span_by_quoting
from system_one.readouts.records import records_by_quoting
from system_one.settings import Settings


def _span(question: Text, builder: PromptBuilder) -> Readout:
    if builder.settings.quoting == 1:
        from system_one.readouts.first_quoted import span_in_two_passes

        return span_in_two_passes(question, builder)
    return span_by_quoting(question, builder)


def _list(question: ValueList, builder: PromptBuilder) -> Readout:
    if builder.settings.spans != "quoted":
        return one_by_one(question, builder, _route(question.item, builder.settings))
    if builder.settings.quoting == 1:
        from system_one.readouts.first_quoted import span_in_two_passes

        return one_by_one(question, builder, partial(span_in_two_passes, listed=True))
    return list_by_quoting(question, builder)


def _records(question: Records, builder: PromptBuilder) -> Readout:
    if builder.settings.spans != "quoted":
        raise ValueError("this model was trained to point at spans, and records need one that quotes them")
    return records_by_quoting(question, builder, readout_for)


STOCK: dict[str, Callable[..., Readout]] = {
    "noul": noul_by_name,
    "choice": choice_by_name,
    "multiple choice": multiple_by_name,
    "score": score_by_name,
    "estimate": estimate_by_name,
    **dict.fromkeys(("text", "number", "date"), _span),
    "list": _list,
    "records": _records,
}


def reads_as_stock(settings: Settings) -> bool:
    """Whether it never needs a readout for trained backbones."""
    return (settings.readout, settings.spans, settings.trained_for) == ("names", "quoted", ())


def readout_for(question: Question, builder: PromptBuilder) -> Readout:
    return question.readout(builder) or _route(question, builder.settings)(question, builder)


def _route(question: Question, settings: Settings) -> Callable[..., Readout]:
    is_stock = settings.spans == "quoted" if question.quotes_state else settings.readout == "names"
    if question.kind not in STOCK and question.type not in settings.trained_for:
        raise ValueError(f"this model was not trained for {question.type} questions; `system-one train` can teach it")
    if question.kind in STOCK and is_stock:
        return STOCK[question.kind]
    from system_one.readouts.trained import TRAINED

    return (STOCK | TRAINED)[question.kind]
