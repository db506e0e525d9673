"""The readout for stock backbones: each option's own words are scored as the reply, all in one pass."""

from collections.abc import Sequence
from itertools import pairwise

import torch

from system_one.prompting.scene import Scene
from system_one.prompting.tokens import Prompt
from system_one.questions.estimate import Estimate
from system_one.questions.options import Choice, MultipleChoice, Noul, OptionQuestion, Score
from system_one.readouts.base import Readout, in_words, normalised, one_line, unit_note, yes_no_request
from system_one.settings import Settings


def rank(slots: Sequence[tuple[Prompt, Sequence[str]]], scene: Scene | None = None) -> Readout:
    """At each place, a distribution over its replies."""
    wanted = []
    for place, replies in slots:
        branches = [scene.reply(place, reply) if scene else place.then(reply) for reply in replies]
        shared = min(branch.kept for branch in branches)  # a reply may merge with the lead's last token
        wanted.append([branch.tokens_from(shared) for branch in branches])
    yield
    return normalised([torch.stack([slot.values.sum() for slot in replies]) for replies in wanted])


def asks_yes_or_no(question: Noul | MultipleChoice, settings: Settings) -> bool:
    """Small backbones say yes about as often whatever a criterion or an option means, so its own words tell more."""
    if isinstance(question, MultipleChoice):
        return settings.multiple == "yes_no" or not settings.content_free  # a name's score means nothing on its own
    return settings.criteria == "prompt" or not any(option.description for option in question.options)


def option_texts(question: OptionQuestion, settings: Settings) -> list[str]:
    """What each option says, on one line."""
    if isinstance(question, Choice):
        return [one_line(option, settings.option_style) for option in in_words(question.options)]
    bare = {"false": settings.wording.no, "true": settings.wording.yes}
    return [" ".join((option.description or bare[option.name]).split()) for option in question.options]


def yes_or_no(instructions: str, request: str, scene: Scene) -> tuple[Prompt, list[str]]:
    wording = scene.wording
    return scene.ask(instructions, request, wording.answer_lead), [f" {wording.no}", f" {wording.yes}"]


def _quoted(replies: Sequence[str], scene: Scene) -> list[str]:
    """Without its closing quote, "card" would always beat "card arrival". The others need not pay for one."""
    extended = {first for first, second in pairwise(sorted(set(replies))) if second.startswith(first)}
    return [reply + scene.wording.closing_quote * (reply in extended) for reply in replies]


def _listing(lines: Sequence[str], scene: Scene) -> str:
    if len(lines) > scene.settings.list_options:
        return ""
    return scene.wording.options.format(options="\n".join(f"- {line}" for line in lines))


def noul_by_name(question: Noul, scene: Scene) -> Readout:
    if asks_yes_or_no(question, scene.settings):
        return rank([yes_or_no(question.instructions, yes_no_request(question, scene), scene)], scene)
    sides = option_texts(question, scene.settings)
    return _pick(question.instructions, _listing(sorted(sides), scene), sides, scene)


def multiple_by_name(question: MultipleChoice, scene: Scene) -> Readout:
    wording, texts = scene.wording, option_texts(question, scene.settings)
    scene.encoder.require_distinct(texts)
    if not asks_yes_or_no(question, scene.settings):
        return _each_name(question, scene)
    requests = [wording.applies.format(option=text) + wording.yes_no for text in texts]
    return rank([yes_or_no(question.instructions, request, scene) for request in requests], scene)


def _each_name(question: MultipleChoice, scene: Scene) -> Readout:
    """Each option's log-probability as the reply, in the place of its log-odds. Priors make odds of that.

    A description counts as one token, or a long one would drown the name.
    """
    prompt = scene.ask(question.instructions, scene.wording.label, scene.wording.label_lead)
    wanted = []
    for option in in_words(question.options):
        named = prompt.then(option.name)
        meant = named.then(": " + " ".join(option.description.split())) if option.description else None
        wanted.append((named.tokens_from(named.kept), meant and meant.tokens_from(meant.kept)))
    yield
    scores = [name.values.sum() + (meaning.values.mean() if meaning else 0) for name, meaning in wanted]
    return normalised([torch.stack([torch.zeros(()), score]) for score in scores])


def choice_by_name(question: Choice, scene: Scene) -> Readout:
    replies = option_texts(question, scene.settings)
    listing = _listing(replies, scene)
    if listing and scene.settings.option_style == "name_desc":
        replies = [option.name for option in in_words(question.options)]  # the list has already said what each means
    return _pick(question.instructions, listing, replies, scene)


def _pick(instructions: str, listing: str, replies: Sequence[str], scene: Scene) -> Readout:
    scene.encoder.require_distinct(replies)
    prompt = scene.ask(instructions, listing + scene.wording.label, scene.wording.label_lead)
    return rank([(prompt, _quoted(replies, scene))], scene)


def score_by_name(question: Score, scene: Scene) -> Readout:
    levels = option_texts(question, scene.settings)
    scene.encoder.require_distinct(levels)
    prompt = scene.ask(question.instructions, _listing(levels, scene) + scene.wording.level, scene.wording.level_lead)
    return rank([(prompt, _quoted(levels, scene))], scene)


def estimate_by_name(question: Estimate, scene: Scene) -> Readout:
    request = scene.wording.estimate.format(low=question.grid[0], high=question.grid[-1]) + unit_note(
        question.unit, scene
    )
    prompt = scene.ask(question.instructions, request, scene.wording.estimate_lead)
    return rank([(prompt, [f"{value}{scene.wording.closing_quote}" for value in question.grid])], scene)
