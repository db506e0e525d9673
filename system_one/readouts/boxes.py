"""Boxes, for trained checkpoints: a line of markers, read as no or yes at each presence and as a bin at each edge."""

from system_one.prompting.builder import PromptBuilder
from system_one.questions.boxes import DEFAULT_MAX, EDGES, Box
from system_one.readouts.base import Readout
from system_one.readouts.codes import no_yes_codes, option_codes, rank, spelled

NUMBER_BINS, CODE_BINS = 1000, 128


def boxes_by_code(question: Box, builder: PromptBuilder) -> Readout:
    settings, wording = builder.settings, builder.wording
    pictures = [item.kind for item in builder.items if item.pictures]
    if pictures != ["image"]:
        raise ValueError(f"it needs exactly one picture, and the request has {', '.join(pictures) or 'none'}")
    if question.blocks > DEFAULT_MAX and settings.prompt == 1:
        raise ValueError(f"'max' may pass {DEFAULT_MAX} only for a model with the setting prompt=2")

    bins = (
        [spelled(str(n), builder) for n in range(NUMBER_BINS)] if settings.numbers else option_codes(CODE_BINS, builder)
    )
    markers = [wording.presence_marker, *(wording.edge_marker.format(edge=edge) for edge in EDGES)]
    request = getattr(wording, question.type)
    places = builder.markers(
        builder.ask(question.instructions, request, wording.answer_lead), markers * question.blocks
    )
    return rank(list(zip(places, [no_yes_codes(builder), *[bins] * len(EDGES)] * question.blocks, strict=True)))
