"""Bad input, in the page's own words."""

import re
from collections.abc import Iterator
from contextlib import contextmanager

# The packages speak to programmers, of fields and flags that the page does not have.
REWORDINGS = {
    r"(calibrated on .*?), and this differs: .* Give no questions to ask the stored ones\..*": (
        r"\1 in another form. Press “Its own questions” to have that back, "
        "or give yours another wording and short name."
    ),
    r" To read a long state in windows, pass .*": " Shorten the text or the question.",
    r" Windows cannot hold media\.": " With a picture, the text must be shorter.",
    r" Only new tokens, from max_new_tokens, .*": "",
    r"The input is (\S+) tokens long, past the model's context of (\S+)\. Shorten it\.": (
        r"With its gaps the text has \1 tokens, and the model takes \2. Shorten it, or make the gaps smaller."
    ),
    r"A gap of unknown length needs an absorbing model.*": "This model needs each gap's length, as in <mask:4>.",
    r"^(remasking|unmasking)\b.*": "This model cannot use that sampler. Pick another.",
    r"'optional' gives it": "“One or none” gives it",
    r"Leave out 'multiple'": "Pick “One option”",
    r"\bnoul\b(?!')": "yes/no",
    r"\b([Tt]his|[Tt]he) backbone\b": r"\1 model",
    r"\bthe state\b": "the text",
    r"with (--encoding|sheet=)": "below",
}


class Problem(Exception):
    """A message, and the control that it stands beside."""

    def __init__(self, place: str, message: object) -> None:
        super().__init__(place, message)
        self.place, self.message = place, str(message)


@contextmanager
def beside(place: str) -> Iterator[None]:
    """Within it, what the packages or the disk refuse is a problem of that control."""
    try:
        yield
    except (ValueError, OSError) as error:
        raise Problem(place, in_page_words(str(error))) from error


def in_page_words(message: str) -> str:
    for pattern, words in REWORDINGS.items():
        message = re.sub(pattern, words, message)
    return message


def require_short(place: str, text: str, most: int) -> None:
    if len(text) > most:
        raise Problem(place, f"The page takes {most:,} characters, and this is {len(text):,}.")
