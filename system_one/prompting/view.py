"""A state as a backbone is shown it, with the way back to the state's own characters."""

import re
from collections.abc import Iterable
from dataclasses import dataclass
from functools import cached_property

from system_one.prompting.states import State
from system_one.values.ranges import Span

ADDED = -1
SHOUTED_SHARE, SHOUTED_LETTERS = 0.8, 12
WRAPPED_WORDS = 7

_GAP = re.compile(r"\s*\n\s*|[^\S\n]{2,}|\t")
_LETTERS = re.compile(r"[^\W\d_]+(?:['’][^\W\d_]+)?")


@dataclass(frozen=True)
class View:
    source: State
    text: str
    origins: tuple[int, ...]
    """For each character its place in the source, or `ADDED`."""

    @classmethod
    def whole(cls, state: State) -> "View":
        return cls(state, state.text, tuple(range(len(state.text))))

    @classmethod
    def joined(cls, state: State, parts: Iterable[Span | str]) -> "View":
        """Stretches of the state, and words of our own between them, which cannot be quoted."""
        texts, origins = [], list[int]()
        for part in parts:
            texts.append(part if isinstance(part, str) else state.text[slice(*part)])
            origins += [ADDED] * len(part) if isinstance(part, str) else range(*part)
        return cls(state, "".join(texts), tuple(origins))

    @cached_property
    def state(self) -> State:
        if self.text == self.source.text:
            return self.source
        return State(self.text, is_json=self.source.is_json, locale=self.source.locale)

    def in_source(self, span: Span) -> Span | None:
        """None if it starts or ends in added words, or leaves out some of the source."""
        origins = self.origins[slice(*span)]
        if ADDED in (origins[0], origins[-1]):
            return None
        start, end = origins[0], origins[-1] + 1
        shown = "".join(self.text[slice(*span)].split())
        is_whole = len(shown) - origins.count(ADDED) <= len("".join(self.source.text[start:end].split())) <= len(shown)
        return (start, end) if is_whole else None

    def of_source(self, span: Span) -> Span | None:
        """Where it shows that stretch of the source, if it does."""
        first, last = self._places.get(span[0]), self._places.get(span[1] - 1)
        return None if first is None or last is None else (first, last + 1)

    @cached_property
    def _places(self) -> dict[int, int]:
        return {origin: place for place, origin in enumerate(self.origins)}

    def blanked(self, spans: Iterable[Span], blank: str) -> "View":
        """With `blank` in place of each of these stretches of the source, which do not overlap."""
        shown = sorted(filter(None, map(self.of_source, spans)))
        return self._replaced((span, blank) for span in shown)

    def punctuated(self, line_end: str) -> "View":
        """For a backbone that learnt from prose, and to whose tokenizer a line break is a space.

        `line_end` closes each line, commas part the columns, and a text that is all capitals gets ordinary ones.
        """
        if not line_end or self.source.is_json:
            return self
        text, marks = self.text.rstrip(), []
        for gap in _GAP.finditer(text, len(text) - len(text.lstrip())):
            before = text[text.rfind("\n", 0, gap.start()) + 1 : gap.start()]
            is_line_end = "\n" in gap[0]
            if before[-1] in ".,:;?!" or (is_line_end and gap[0].count("\n") == 1 and is_wrapped(before)):
                marks.append((gap.span(), " "))
            else:
                marks.append((gap.span(), f"{line_end} " if is_line_end else ", "))
        marked = self._replaced(marks)
        return View(self.source, _calmed(marked.text), marked.origins) if _is_shouted(self.source.text) else marked

    def _replaced(self, changes: Iterable[tuple[Span, str]]) -> "View":
        texts, origins, done = [], list[int](), 0
        for (start, end), added in changes:
            texts += [self.text[done:start], added]
            origins += [*self.origins[done:start], *[ADDED] * len(added)]
            done = end
        return View(self.source, "".join(texts) + self.text[done:], (*origins, *self.origins[done:]))


def is_wrapped(line: str) -> bool:
    """Whether it looks like prose that goes on in the next line."""
    return (
        len(line.split()) >= WRAPPED_WORDS
        and line.rstrip()[-1].isalpha()
        and not re.search(r"\s\s|[\t|]", line.strip())
    )


def _is_shouted(text: str) -> bool:
    capitals, small = sum(map(str.isupper, text)), sum(map(str.islower, text))
    return capitals >= SHOUTED_LETTERS and capitals > SHOUTED_SHARE * (capitals + small)


def _calmed(text: str) -> str:
    def capitalised(word: re.Match[str]) -> str:
        calm = word[0].capitalize()
        return calm if len(calm) == len(word[0]) else word[0]  # İ has two characters in lower case

    return _LETTERS.sub(capitalised, text)
