"""An answer beside its label."""

import math
import re
from collections import Counter
from dataclasses import dataclass
from typing import Any

import torch

from system_one.prompting.states import State
from system_one.questions.base import Answer, Question
from system_one.questions.boxes import Box, edges_of, overlap
from system_one.questions.estimate import INTERVAL_COVERAGE, Estimate
from system_one.questions.lists import ValueList
from system_one.questions.options import MultipleChoice, Noul, OptionQuestion
from system_one.questions.spans import Text
from system_one.questions.words import Span

SMALLEST_PROBABILITY = 1e-12


@dataclass(frozen=True)
class Outcome:
    """`confidence` is the probability that the answer gave to its main claim, and `held` is whether that was true.

    For options and lists, the claim is the answer. For spans and boxes it is whether there is one, and for an
    estimate, that the truth lies in its interval.
    """

    correct: bool
    confidence: float
    held: bool
    nll: float | None = None
    classes: tuple[str, str] | None = None  # the true option and the chosen one
    overlap: float | None = None  # the F1 of a span's words, of a list's values or of the boxes, where there are any
    found: tuple[float, bool] | None = None  # the probability that there is an answer, and whether there is


def judge(question: Question, answer: Answer, given: Any, state: State) -> list[Outcome]:
    """One outcome, or one for each option of a multiple choice."""
    label = question.label(given, state)
    match question:
        case MultipleChoice():
            each = (answer["probabilities"][option.name] for option in question.options)
            return [_picked({"0": 1 - p, "1": p}, str(truth)) for p, truth in zip(each, label, strict=True)]
        case Noul():
            return [_picked({"0": 1 - answer["noul"], "1": answer["noul"]}, str(label))]
        case OptionQuestion():
            return [_picked(answer["probabilities"], question.options[label].name)]
        case Estimate():
            low, high = answer["interval"]
            inside = low <= question.grid[label] <= high
            return [Outcome(inside, INTERVAL_COVERAGE, inside)]
        case Text():
            shared = _word_f1(answer["text"] or "", state.quote(*label)) if label else None
            same = shared == 1 or question.means(answer["text"] or "", given, state)
            return [_sought(answer["found"], 1.0 if label and same else shared)]
        case ValueList():
            return [_listed(question, answer, label, state)]
        case Box():
            boxes = answer["boxes"] if "boxes" in answer else [answer["box"]] if answer["box"] else []
            shared = (
                2 * sum(matched([edges_of(box) for box in boxes], label)) / (len(boxes) + len(label)) if label else None
            )
            return [_sought(answer["presence"][0] if "boxes" in answer else answer["found"], shared)]
    right, sureness = answer[question.type] == label, question.sureness(answer)
    return [Outcome(right, sureness, right)]


def matched(boxes: list[list[float]], truths: list[list[float]]) -> list[bool]:
    """Whether each box overlaps by at least half a true one that no earlier box has claimed."""
    free, hits = list(truths), []
    for box in boxes:
        overlaps = overlap(torch.tensor(free).view(-1, 4).double(), box)
        hits.append(bool((overlaps >= 0.5).any()))
        if hits[-1]:
            del free[int(overlaps.argmax())]
    return hits


def _picked(probabilities: dict[str, float], truth: str) -> Outcome:
    chosen = max(sorted(probabilities), key=probabilities.__getitem__)
    right = chosen == truth
    return Outcome(right, probabilities[chosen], right, _nll(probabilities[truth]), (truth, chosen))


def _listed(question: ValueList, answer: Answer, label: list[Span], state: State) -> Outcome:
    """Its claim is that the whole list is right. Two empty lists have no F1."""
    said, true = set(map(question.identity, answer["values"])), {question.value_at(span, state) for span in label}
    shared = 2 * len(said & true) / (len(said) + len(true)) if said or true else None
    chance = (1 - answer["more"]) * math.prod(each["found"] for each in answer["values"])
    right, found = said == true, (answer["found"], bool(true))
    return Outcome(right, chance, right, _nll(chance if right else 1 - chance), None, shared, found)


def _sought(found: float, shared: float | None) -> Outcome:
    present = shared is not None
    held = (found >= 0.5) == present
    nll = _nll(found if present else 1 - found)
    return Outcome(held and shared in (None, 1), max(found, 1 - found), held, nll, None, shared, (found, present))


def _nll(probability: float) -> float:
    return -math.log(max(probability, SMALLEST_PROBABILITY))


def _word_f1(text: str, truth: str) -> float:
    ours, theirs = (Counter(re.findall(r"\w+", each.casefold()) or each.split()) for each in (text, truth))
    return 2 * (ours & theirs).total() / (ours.total() + theirs.total())
