"""The readouts that a backbone must be trained for. A stock backbone's artifact does not carry them."""

from collections.abc import Callable

from system_one.readouts.base import Readout
from system_one.readouts.boxes import boxes_by_code
from system_one.readouts.codes import choice_by_code, estimate_by_code, multiple_by_code, noul_by_code, score_by_code
from system_one.readouts.pointer import span_by_pointer

TRAINED: dict[str, Callable[..., Readout]] = {
    "noul": noul_by_code,
    "choice": choice_by_code,
    "multiple choice": multiple_by_code,
    "score": score_by_code,
    "estimate": estimate_by_code,
    **dict.fromkeys(("text", "number", "date"), span_by_pointer),
    **dict.fromkeys(("box", "boxes"), boxes_by_code),
}
