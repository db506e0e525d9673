"""The readout for stock backbones: each option's own words are scored as the reply, all in one pass."""

from collections.abc import Sequence
from itertools import pairwise

import torch

from system_one.prompting.scene import Scene
from system_one.prompting.tokens import Prompt
from system_one.questions.estimate import Estimate
from system_one.questions.options import Choice, MultipleChoice, Noul, Option, Score
from system_one.readouts.base import Readout, described, normalised, unit_note, yes_no_request


def rank(slots: Sequence[tuple[Prompt, Sequence[str]]]) -> Readout:
    """At each place, a distribution over its replies."""
    wanted = []
    for place, replies in slots:
        branches = [place.then(reply) for reply in replies]
        shared = min(branch.kept for branch in branches)  # a reply may merge with the lead's last token
        wanted.append([branch.tokens_from(shared) for branch in branches])
    yield
    return normalised([torch.stack([slot.values.sum() for slot in replies]) for replies in wanted])


def yes_or_no(instructions: str, request: str, scene: Scene) -> tuple[Prompt, list[str]]:
    wording = scene.wording
    return scene.ask(instructions, request, wording.answer_lead), [f" {wording.no}", f" {wording.yes}"]


def _in_words(options: Sequence[Option]) -> list[Option]:
    """card_arrival reads as "card arrival", unless that would make two options one."""
    worded = [Option(" ".join(option.name.replace("_", " ").split()), option.description) for option in options]
    return worded if len({option.name for option in worded}) == len(options) else list(options)


def _quoted(replies: Sequence[str], scene: Scene) -> list[str]:
    """Without its closing quote, "card" would always beat "card arrival". The others need not pay for one."""
    extended = {first for first, second in pairwise(sorted(set(replies))) if second.startswith(first)}
    return [reply + scene.wording.closing_quote * (reply in extended) for reply in replies]


def _listing(lines: Sequence[str], scene: Scene) -> str:
    if len(lines) > scene.settings.list_options:
        return ""
    return scene.wording.options.format(options="\n".join(f"- {line}" for line in lines))


def noul_by_name(question: Noul, scene: Scene) -> Readout:
    return rank([yes_or_no(question.instructions, yes_no_request(question, scene), scene)])


def multiple_by_name(question: MultipleChoice, scene: Scene) -> Readout:
    wording = scene.wording
    requests = [wording.applies.format(option=described(option, scene)) for option in _in_words(question.options)]
    return rank([yes_or_no(question.instructions, request + wording.yes_no, scene) for request in requests])


def choice_by_name(question: Choice, scene: Scene) -> Readout:
    options = _in_words(question.options)
    replies = [described(option, scene) for option in options]
    listing = _listing(replies, scene)
    if listing and scene.settings.option_style == "name_desc":
        replies = [option.name for option in options]  # the list has already said what each means
    prompt = scene.ask(question.instructions, listing + scene.wording.label, scene.wording.label_lead)
    return rank([(prompt, _quoted(replies, scene))])


def score_by_name(question: Score, scene: Scene) -> Readout:
    levels = [" ".join(str(option.description).split()) for option in question.options]
    prompt = scene.ask(question.instructions, _listing(levels, scene) + scene.wording.level, scene.wording.level_lead)
    return rank([(prompt, _quoted(levels, scene))])


def estimate_by_name(question: Estimate, scene: Scene) -> Readout:
    request = scene.wording.estimate.format(low=question.grid[0], high=question.grid[-1]) + unit_note(
        question.unit, scene
    )
    prompt = scene.ask(question.instructions, request, scene.wording.estimate_lead)
    return rank([(prompt, [f"{value}{scene.wording.closing_quote}" for value in question.grid])])
