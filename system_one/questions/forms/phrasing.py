"""The instructions for a schema's field: its whole path, with every description on it."""

from collections.abc import Sequence
from dataclasses import dataclass

from system_one.questions.forms.nodes import Node, in_words


@dataclass(frozen=True)
class Step:
    """One key of a path."""

    key: str
    node: Node

    def phrase(self, leaving_out: str | None = None) -> str:
        """Such as "the buyer (who pays)"."""
        notes = [" ".join(each.split()).rstrip(".") for each in self.node.descriptions if each != leaving_out]
        return f"the {in_words(self.key)}" + (f" ({'; '.join(notes)})" if notes else "")


def as_written(path: Sequence[Step]) -> str | None:
    """A description that can stand alone: that of a field at the top, or its class's if that is a question."""
    node = path[0].node
    if len(path) > 1:
        return None
    return node.description or _question_in(node)


def spelt_out(path: Sequence[Step], asks: str) -> str:
    """`asks` is "is" for a value, "are" for several, and "whether" for a boolean."""
    *parents, last = path
    around = [step.phrase() for step in reversed(parents)]
    question = _question_in(last.node)
    if question:
        is_bare = len(last.node.descriptions) == 1 and last.node.description
        about = around if around and is_bare else [last.phrase(leaving_out=question), *around]
        return f"About {' of '.join(about)}: {question}"
    if asks == "whether":
        claim = last.phrase().removeprefix("the ")
        return f"About {' of '.join(around)}: {claim}?" if around else f"{claim[:1].upper()}{claim[1:]}?"
    return f"What {asks} {' of '.join([last.phrase(), *around])}?"


def _question_in(node: Node) -> str | None:
    return next((each for each in node.descriptions if each.rstrip().endswith("?")), None)
