"""Second opinions on a quotation. Each is a yes/no prompt, which a backbone's wording has if it can answer such."""

from collections.abc import Generator

from system_one.prompting.builder import PromptBuilder
from system_one.prompting.states import State
from system_one.readouts.names import rank, yes_or_no

Check = Generator[None, None, float]
"""It returns the log-odds of yes."""


def is_stated(instructions: str, builder: PromptBuilder) -> Check:
    """Whether the state answers the question at all."""
    return _whole_prompt(builder.wording.check_stated.format(question=instructions, state=builder.state.text), builder)


def is_right_kind(instructions: str, value: str, builder: PromptBuilder) -> Check:
    """Whether it is the sort of thing that is asked for. The state is left out: it makes any name in it look right."""
    return _whole_prompt(builder.wording.check_kind.format(question=instructions, value=value), builder)


def is_listed(instructions: str, value: str, builder: PromptBuilder) -> Check:
    """Whether the state makes it one of the answers."""
    request = builder.wording.check_listed.format(value=value) + builder.wording.yes_no
    reading = yield from rank([yes_or_no(instructions, request, builder)], builder)
    no, yes = reading.log_probs[0]
    return float(yes - no)


def _whole_prompt(text: str, builder: PromptBuilder) -> Check:
    wording, alone = builder.wording, builder.about(State(""))
    prompt = alone.say(text + wording.yes_no, wording.answer_lead)
    reading = yield from rank([(prompt, [f" {wording.no}", f" {wording.yes}"])], alone)
    no, yes = reading.log_probs[0]
    return float(yes - no)
