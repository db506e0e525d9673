"""Questions answered by places in a picture. Each box is read as a presence and four distributions over edge bins."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import cache
from itertools import accumulate
from typing import Any

import torch

from system_one.prompting.states import State
from system_one.questions.base import UNDECIDED, AnswerDict, Answering, Question, Reading, is_number, quantile, required
from system_one.questions.cells import literal
from system_one.questions.outcome import Claim, Outcome
from system_one.questions.registry import register_question
from system_one.settings import Settings

EDGES = ("top", "bottom", "left", "right")
SLOTS_PER_BOX = 1 + len(EDGES)
DEFAULT_MAX = 16
CONFIDENCE_DRAWS = 512
LABEL_BLUR = 0.015  # of the picture's side: a near miss is taught as nearly right

Edges = Sequence[float]


def overlap(boxes: torch.Tensor, other: Edges) -> torch.Tensor:
    """The intersection over union of each of `boxes` (..., 4) with `other`."""
    box = boxes.new_tensor(other)
    shared = (boxes[..., 1::2].minimum(box[1::2]) - boxes[..., ::2].maximum(box[::2])).clamp(min=0).prod(-1)
    areas = (boxes[..., 1::2] - boxes[..., ::2]).clamp(min=0).prod(-1) + (box[1::2] - box[::2]).prod()
    return shared / (areas - shared)


def edges_of(box: Mapping[str, float]) -> list[float]:
    return [box[edge] for edge in EDGES]


@register_question
@dataclass(frozen=True)
class Box(Question):
    type = "box"
    has_prior = False
    needs_picture = blank_means_absent = True

    @property
    def blocks(self) -> int:
        return 1

    def answer(self, reading: Reading, answering: Answering) -> AnswerDict:
        found = answering.calibration.through("found:box", self.presence(reading)[0])
        box, confidence = read_box(reading, 0, answering.settings.box_edges)
        return {
            "type": self.type,
            "box": box if found >= 0.5 else None,
            "found": found,
            "confidence": answering.calibration.through("box", confidence),
        }

    def presence(self, reading: Reading) -> list[float]:
        """Block k's means that there are at least k, so it cannot exceed the one before."""
        return list(accumulate((float(slot[1].exp()) for slot in reading.log_probs[::SLOTS_PER_BOX]), min))

    def label(self, given: Any, state: State) -> list[Edges]:
        return [] if given is None else [_checked(given)]

    def loss(self, reading: Reading, label: list[Edges]) -> torch.Tensor:
        terms = []
        for block in range(self.blocks):
            presence, *edges = reading.log_probs[block * SLOTS_PER_BOX : (block + 1) * SLOTS_PER_BOX]
            terms.append(-presence[int(block < len(label))])
            if block < len(label):
                bins = len(edges[0])
                gaps = (torch.arange(bins) + 0.5) / bins - torch.tensor(label[block])[:, None]
                terms.append(-((-((gaps / LABEL_BLUR) ** 2) / 2).softmax(-1) * torch.stack(edges)).sum(-1).mean())
        return torch.stack(terms).sum()

    def label_in_cell(self, cell: Any, locale: str | None) -> Any:
        return literal(cell) if isinstance(cell, str) else cell

    def judge(self, answer: AnswerDict, given: Any, state: State) -> list[Outcome]:
        return [_outcome(answer["found"], [answer["box"]] if answer["box"] else [], self.label(given, state))]

    def claims(self, reading: Reading, label: list[Edges], answering: Answering) -> list[Claim]:
        presence = self.presence(reading)
        claims = [Claim(f"found:{self.type}", raw, block < len(label)) for block, raw in enumerate(presence)]
        method = answering.settings.box_edges
        boxes = [read_box(reading, block, method) for block, raw in enumerate(presence) if raw >= 0.5]
        hits = _matched([box for box, _ in boxes], label)
        return claims + [Claim(self.type, confidence, hit) for (_, confidence), hit in zip(boxes, hits, strict=True)]

    def in_protocol(self, answer: AnswerDict, reading: Reading, settings: Settings) -> AnswerDict | None:
        """There, a box is never null."""
        box, _ = read_box(reading, 0, settings.box_edges)
        return {"type": self.type, "box": box, "confidence": answer["confidence"], "x_found": answer["found"]}


@register_question
@dataclass(frozen=True)
class Boxes(Box):
    type = "boxes"
    fields = ("max",)

    most: int = DEFAULT_MAX

    @classmethod
    def parse(cls, instructions: str, fields: Mapping[str, Any]) -> "Boxes":
        most = fields.get("max", DEFAULT_MAX)
        if type(most) is not int or not 1 <= most <= 64:
            raise ValueError(f"'max' must be a whole number from 1 to 64, not {most!r}")
        return cls(required(instructions), most)

    @property
    def blocks(self) -> int:
        return self.most

    def answer(self, reading: Reading, answering: Answering) -> AnswerDict:
        through = answering.calibration.through
        presence = [through("found:boxes", raw) for raw in self.presence(reading)]
        read = [read_box(reading, block, answering.settings.box_edges) for block, p in enumerate(presence) if p >= 0.5]
        boxes = [box | {"confidence": through("boxes", confidence)} for box, confidence in read]
        return {
            "type": self.type,
            "boxes": sorted(boxes, key=lambda box: (box["left"], box["top"])),
            "count": len(boxes),
            "at_least": len(boxes) == self.most,
            "presence": presence,
        }

    def sureness(self, answer: AnswerDict) -> float:
        return min(max(p, 1 - p) for p in answer["presence"])

    def label(self, given: Any, state: State) -> list[Edges]:
        if not isinstance(given, list | None):
            raise ValueError(f"the label must be a list of boxes, not {given!r}")
        return sorted(map(_checked, given or []), key=lambda edges: (edges[2], edges[0]))

    def judge(self, answer: AnswerDict, given: Any, state: State) -> list[Outcome]:
        return [_outcome(answer["presence"][0], answer["boxes"], self.label(given, state))]

    def withheld(self, answer: AnswerDict) -> AnswerDict:
        presence = [UNDECIDED] * len(answer["presence"])
        return super().withheld(answer) | {"boxes": [], "count": 0, "presence": presence, "at_least": False}

    def in_protocol(self, answer: AnswerDict, reading: Reading, settings: Settings) -> None:
        """The API has only the single box."""


def _outcome(found: float, boxes: Sequence[Mapping[str, float]], truths: list[Edges]) -> Outcome:
    f1 = 2 * sum(_matched(boxes, truths)) / (len(boxes) + len(truths)) if truths else None
    return Outcome.of_search(found, f1)


def _matched(boxes: Sequence[Mapping[str, float]], truths: list[Edges]) -> list[bool]:
    """Whether each box overlaps by at least half a true one that no earlier box has claimed."""
    free, hits = list(truths), []
    for box in boxes:
        overlaps = overlap(torch.tensor(free).view(-1, 4).double(), edges_of(box))
        hits.append(bool((overlaps >= 0.5).any()))
        if hits[-1]:
            del free[int(overlaps.argmax())]
    return hits


def read_box(reading: Reading, block: int, method: str) -> tuple[dict[str, float], float]:
    """The box, and the share of draws from its edges' distributions that overlap it by at least half."""
    start = block * SLOTS_PER_BOX + 1
    probabilities = torch.stack(reading.log_probs[start : start + len(EDGES)]).double().softmax(-1)
    bins = probabilities.shape[1]
    edges = [_median(each, method) / bins for each in probabilities]
    for low in (0, 2):
        if edges[low] >= edges[low + 1]:
            first = min(int((edges[low] + edges[low + 1]) / 2 * bins), bins - 1)
            edges[low : low + 2] = first / bins, (first + 1) / bins
    draws = (torch.searchsorted(probabilities.cumsum(-1), _quasi_random()).T + 0.5) / bins
    return dict(zip(EDGES, edges, strict=True)), float((overlap(draws, edges) >= 0.5).double().mean())


def _median(probabilities: torch.Tensor, method: str) -> float:
    """In bins: the median bin's middle or, with "interp", the point in it where half the probability lies below."""
    index = quantile(probabilities, 0.5)
    return index + (float((0.5 - probabilities[:index].sum()) / probabilities[index]) if method == "interp" else 0.5)


@cache
def _quasi_random() -> torch.Tensor:
    points = torch.quasirandom.SobolEngine(len(EDGES)).draw(CONFIDENCE_DRAWS, dtype=torch.float64)
    return (points + 0.5 / CONFIDENCE_DRAWS).T.contiguous()


def _checked(box: Any) -> Edges:
    if isinstance(box, Mapping) and all(is_number(box.get(edge)) for edge in EDGES):
        top, bottom, left, right = edges = edges_of(box)
        if 0 <= top < bottom <= 1 and 0 <= left < right <= 1:
            return edges
    raise ValueError(f"a box has top < bottom and left < right, as fractions from 0 to 1, and {box!r} does not")
