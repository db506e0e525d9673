"""The readout of trained checkpoints: each option has a one-token code, and one slot ranks them."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import chain, product
from string import ascii_uppercase

import torch

from system_one.prompting.builder import PromptBuilder
from system_one.prompting.prompt import Prompt
from system_one.questions.choice import Choice, MultipleChoice
from system_one.questions.estimate import Estimate
from system_one.questions.noul import Noul
from system_one.questions.score import Score
from system_one.readouts.base import Readout, normalised, unit_note, yes_no_request


@dataclass(frozen=True)
class Code:
    text: str
    tokens: tuple[int, ...]
    """Its spellings that are one token. It scores the best of them."""


def spelled(text: str, builder: PromptBuilder, *others: str) -> Code:
    spellings = (gap + form for form in (text, *others) for gap in ("", " "))
    tokens = (builder.tokenizer.single_token(spelling) for spelling in spellings)
    return Code(text, tuple(dict.fromkeys(token for token in tokens if token is not None)))


def option_codes(count: int, builder: PromptBuilder) -> list[Code]:
    """The scheme's first `count` codes that are one token, and a token of no earlier code."""
    codes: list[Code] = []
    used: set[int] = set()
    for text in _scheme(count, builder.settings.codes):
        code = spelled(text, builder)
        if code.tokens and used.isdisjoint(code.tokens):
            codes.append(code)
            used.update(code.tokens)
        if len(codes) == count:
            return codes
    raise ValueError(
        f"it needs {count} one-token codes, and scheme {builder.settings.codes} gives this tokenizer {len(codes)}; "
        "set codes=2 or readout='names'"
    )


def _scheme(count: int, scheme: int) -> Iterator[str]:
    if scheme == 1 and count > len(ascii_uppercase):
        return (f"{number:02}" for number in range(1000))
    return chain(ascii_uppercase, map("".join, product(ascii_uppercase, repeat=2)))


def no_yes_codes(builder: PromptBuilder) -> list[Code]:
    words = (builder.wording.no, builder.wording.yes)
    return [spelled(word, builder, word.lower(), word.upper(), word.capitalize()) for word in words]


def rank(slots: Sequence[tuple[Prompt, Sequence[Code]]]) -> Readout:
    """At each place, a distribution over its codes."""
    if missing := [code.text for _, codes in slots for code in codes if not code.tokens]:
        raise ValueError(f"{missing[0]!r} is not one token for this tokenizer; use readout='names'")
    widths = [max(len(code.tokens) for code in codes) for _, codes in slots]
    wanted = [
        place.next_token([code.tokens[index % len(code.tokens)] for code in codes for index in range(width)])
        for (place, codes), width in zip(slots, widths, strict=True)
    ]
    yield
    return normalised([torch.amax(slot.values.view(-1, width), 1) for slot, width in zip(wanted, widths, strict=True)])


def _listing(codes: Sequence[Code], texts: Sequence[str], builder: PromptBuilder) -> str:
    lines = (f"{code.text}. {text}" for code, text in zip(codes, texts, strict=True))
    return builder.wording.options.format(options="\n".join(lines))


def _pick(
    instructions: str, codes: Sequence[Code], texts: Sequence[str], builder: PromptBuilder, note: str = ""
) -> Readout:
    request = note + _listing(codes, texts, builder) + builder.wording.code
    return rank([(builder.ask(instructions, request, builder.wording.answer_lead), codes)])


def noul_by_code(question: Noul, builder: PromptBuilder) -> Readout:
    prompt = builder.ask(question.instructions, yes_no_request(question, builder), builder.wording.answer_lead)
    return rank([(prompt, no_yes_codes(builder))])


def choice_by_code(question: Choice, builder: PromptBuilder) -> Readout:
    texts = [option.on_one_line(builder.settings.option_style) for option in question.options]
    return _pick(question.instructions, option_codes(len(texts), builder), texts, builder)


def score_by_code(question: Score, builder: PromptBuilder) -> Readout:
    codes = [spelled(option.name, builder) for option in question.options]
    return _pick(question.instructions, codes, question.option_texts(builder.settings), builder)


def estimate_by_code(question: Estimate, builder: PromptBuilder) -> Readout:
    codes = option_codes(len(question.grid), builder)
    return _pick(
        question.instructions, codes, list(map(str, question.grid)), builder, unit_note(question.unit, builder)
    )


def multiple_by_code(question: MultipleChoice, builder: PromptBuilder) -> Readout:
    codes = option_codes(len(question.options), builder)
    request = (
        _listing(codes, [option.on_one_line(builder.settings.option_style) for option in question.options], builder)
        + builder.wording.code_each
    )
    prompt = builder.ask(question.instructions, request, builder.wording.answer_lead)
    return rank(
        [(place, no_yes_codes(builder)) for place in builder.markers(prompt, [f" {code.text}:" for code in codes])]
    )
