"""Spans for stock backbones: the reply opens a quotation, and only the state's own text may fill it.

`found` weighs all the quotations against replies such as "None". A close call is asked again as a yes/no,
which ranks such calls better than the quotation does.
"""

from dataclasses import replace

from system_one.prompting.builder import PromptBuilder
from system_one.prompting.view import View
from system_one.questions.rivals import chosen
from system_one.questions.spans import Text
from system_one.readouts.base import Readout
from system_one.readouts.checks import is_stated
from system_one.readouts.found import quotes_of
from system_one.readouts.lures import crowding, lure
from system_one.readouts.search import Breadth

FOR_ONE = Breadth(starts=12, margin=4.5, later=0.0, reach=1.0)
CLOSE_CALL, STATED_BIAS = 2.5, 0.6


def span_by_quoting(question: Text, builder: PromptBuilder) -> Readout:
    state, settings = builder.state, builder.settings
    view = View.whole(state).punctuated(builder.wording.line_end)
    shown, crowded = builder.showing(view.state), crowding(state)
    quotes = []
    for found in (yield from quotes_of(question, shown, view, FOR_ONE, builder.wording.quote)):
        bias = settings.quoting_bias + settings.figures_bias * crowded * lure(question, found.span, state)
        quotes.append(found.as_quote(question, view, bias))
    is_close = bool(quotes) and abs(max(quote.log_odds for quote in quotes)) < CLOSE_CALL
    if is_close and crowded and builder.wording.check_stated:
        stated = yield from is_stated(question.instructions, shown)
        quotes = [replace(quote, bias=quote.bias - crowded * (stated - STATED_BIAS)) for quote in quotes]
    return chosen(quotes)
