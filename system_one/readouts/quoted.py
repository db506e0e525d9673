"""Spans for stock backbones: the reply opens a quotation, and only the state's own text may fill it.

The first pass ranks the places where a word starts. The second scores the text from the best few, with the closing
quote's probability after each word.
"""

import re
from collections.abc import Iterator
from itertools import islice

import torch

from system_one.execution.tree import Slot
from system_one.prompting.scene import Scene
from system_one.prompting.tokens import Prompt
from system_one.questions.spans import Span, SpanReading, Text
from system_one.readouts.base import Readout, unit_note
from system_one.readouts.names import rank, yes_or_no

STARTS = 6
MAX_WORDS = {"text": 24, "number": 6, "date": 8}

# Scripts written without spaces break after every character.
_UNSPACED = r"\u0e00-\u0e7f\u3040-\u30ff\u3400-\u9fff"
_LETTER = rf"(?:[^\W{_UNSPACED}]|[\u0300-\u036f\u0900-\u0dff])"
_WORD = re.compile(
    rf"\\[nrt]|(?P<word>[{_UNSPACED}]|[$€£¥₹#@+]?{_LETTER}{{1,40}}(?:[.,:/]\d{_LETTER}{{0,40}}){{0,8}}%?)"
)


def span_by_quoting(question: Text, scene: Scene) -> Readout:
    wording, text = scene.wording, scene.state.text
    prompt = scene.ask(
        question.instructions, unit_note(getattr(question, "unit", None), scene) + wording.quote, wording.quote_lead
    )
    stated = rank([yes_or_no(question.instructions, wording.stated + wording.yes_no, scene)])
    next(stated)
    yield
    raise NotImplementedError
