"""Which readout reads which question."""

from collections.abc import Callable
from functools import partial
from typing import Any

from system_one.prompting.scene import Scene
from system_one.questions.base import Question
from system_one.questions.boxes import Box
from system_one.questions.estimate import Estimate
from system_one.questions.lists import ValueList
from system_one.questions.options import Choice, MultipleChoice, Noul, Score
from system_one.questions.spans import Text
from system_one.readouts.base import Readout
from system_one.readouts.boxes import boxes_by_code
from system_one.readouts.codes import choice_by_code, estimate_by_code, multiple_by_code, noul_by_code, score_by_code
from system_one.readouts.lists import one_by_one
from system_one.readouts.names import choice_by_name, estimate_by_name, multiple_by_name, noul_by_name, score_by_name
from system_one.readouts.pointer import span_by_pointer
from system_one.readouts.quoted import span_by_quoting

# The most particular type first.
_ROUTES: dict[type[Question], dict[str, Callable[[Any, Scene], Readout]]] = {
    Noul: {"names": noul_by_name, "codes": noul_by_code},
    MultipleChoice: {"names": multiple_by_name, "codes": multiple_by_code},
    Choice: {"names": choice_by_name, "codes": choice_by_code},
    Score: {"names": score_by_name, "codes": score_by_code},
    Estimate: {"names": estimate_by_name, "codes": estimate_by_code},
    Box: {"names": boxes_by_code, "codes": boxes_by_code},
    Text: {"quoted": span_by_quoting, "pointer": span_by_pointer},
}


def readout_for(question: Question, scene: Scene) -> Readout:
    if isinstance(question, ValueList):
        quoted = scene.settings.spans == "quoted"
        return one_by_one(question, scene, partial(span_by_quoting, listed=True) if quoted else span_by_pointer)
    routes = next(routes for kind, routes in _ROUTES.items() if isinstance(question, kind))
    return (routes.get(scene.settings.readout) or routes[scene.settings.spans])(question, scene)
