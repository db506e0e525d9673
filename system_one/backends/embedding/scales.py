"""Questions of degree. Vectors tell topics apart, and "low" is as near as "high" to an urgent text."""

import re
from dataclasses import dataclass

from system_one.questions.base import Reading
from system_one.questions.options import OptionQuestion
from system_one.settings import Settings

_DEGREE = re.compile(
    r"\b(\d+|p\d|yes|no|not|non|none|true|false|maybe|unsure|never|rarely|sometimes|often|always|very|somewhat|"
    r"slightly|extremely|low(er|est)?|medium|mid|moderate|normal|high(er|est)?|urgent|critical|minor|major|mild|severe|"
    r"positive|negative|neutral|mixed|good|bad|poor|fair|average|excellent|stars?)\b"
)


@dataclass(frozen=True)
class Guess(Reading):
    """Its temperature leaves the options in their order, at nearly even odds."""

    is_guess = True


def is_scale(question: OptionQuestion, settings: Settings) -> bool:
    """Whether it is a score, or a choice whose options differ only in numbers and in English words of degree."""
    if question.has_mean:
        return True
    texts = question.without_none().option_texts(settings)
    topics = {tuple(re.findall(r"\w+", _DEGREE.sub("", text.casefold()))) for text in texts}
    return question.picks_one and len(texts) > 1 and len(topics) == 1
