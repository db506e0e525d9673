"""The readout for stock backbones: each option's own words are scored as the reply, all in one pass."""

from collections import Counter
from collections.abc import Sequence
from itertools import chain, pairwise

import torch

from system_one.prompting.builder import PromptBuilder
from system_one.prompting.prompt import Prompt
from system_one.questions.choice import Choice, MultipleChoice
from system_one.questions.estimate import Estimate
from system_one.questions.noul import Noul
from system_one.questions.score import Score
from system_one.readouts.base import Readout, normalised, unit_note, yes_no_request
from system_one.settings import LISTED_OPTIONS
from system_one.wording import NONE_OF_THESE


def rank(
    slots: Sequence[tuple[Prompt, Sequence[str]]], builder: PromptBuilder | None = None, listed: bool = False
) -> Readout:
    """At each place, a distribution over its replies. If they are `listed`, the prompt has shown them all."""
    is_cut = listed and builder is not None and builder.settings.scored_tokens == "distinct"
    wanted = []
    for place, replies in slots:
        branches = [builder.reply(place, reply) if builder else place.then(reply) for reply in replies]
        shared = min(branch.kept for branch in branches)  # a reply may merge with the lead's last token
        stops = _distinct_lengths(branches, shared) if is_cut else map(len, branches)
        wanted.append([branch.tokens_from(shared, stop) for branch, stop in zip(branches, stops, strict=True)])
    yield
    return normalised([torch.stack([slot.values.sum() for slot in replies]) for replies in wanted])


def _distinct_lengths(branches: Sequence[Prompt], shared: int) -> list[int]:
    """Each one's length up to its first token that is no other's. A model that has begun a listed reply finishes it."""
    paths = [branch.tree.path(branch.node, shared) for branch in branches]
    sharers = Counter(chain(*paths))
    return [shared + 1 + sum(sharers[node] > 1 for node in path) for path in paths]


def rank_replies(builder: PromptBuilder, instructions: str, replies: Sequence[str]) -> Readout:
    """A readout for a new type of question: each reply's own words are scored as the answer.

    Args:
        builder: What `Question.readout` was given.
        instructions: What to ask.
        replies: The possible answers.

    Returns:
        A readout. Its reading has one tensor in `log_probs`, of shape [replies], from which no prior is removed.
    """
    return _pick(instructions, _listing(replies, builder), replies, builder)


def yes_or_no(instructions: str, request: str, builder: PromptBuilder) -> tuple[Prompt, list[str]]:
    wording = builder.wording
    return builder.ask(instructions, request, wording.answer_lead), [f" {wording.no}", f" {wording.yes}"]


def _quoted(replies: Sequence[str], builder: PromptBuilder) -> list[str]:
    """Without its closing quote, "card" would always beat "card arrival". The others need not pay for one."""
    extended = {first for first, second in pairwise(sorted(set(replies))) if second.startswith(first)}
    return [reply + builder.wording.closing_quote * (reply in extended) for reply in replies]


def _listing(lines: Sequence[str], builder: PromptBuilder) -> str:
    if len(lines) > builder.settings.list_options:
        return ""
    return _listed(lines, builder)


def _listed(lines: Sequence[str], builder: PromptBuilder) -> str:
    return builder.wording.options.format(options="\n".join(f"- {line}" for line in lines))


def noul_by_name(question: Noul, builder: PromptBuilder) -> Readout:
    if question.asks_yes_or_no(builder.settings):
        return rank(
            [yes_or_no(question.instructions, yes_no_request(question, builder), builder)], builder, listed=True
        )
    sides = question.option_texts(builder.settings)
    return _pick(question.instructions, _listing(sorted(sides), builder), sides, builder)


def multiple_by_name(question: MultipleChoice, builder: PromptBuilder) -> Readout:
    wording, texts = builder.wording, question.option_texts(builder.settings)
    builder.tokenizer.require_distinct(texts)
    if question.asks_yes_or_no(builder.settings):
        requests = [wording.applies.format(option=text) + wording.yes_no for text in texts]
        return rank([yes_or_no(question.instructions, request, builder) for request in requests], builder, listed=True)
    own_questions = question.own_questions(builder.settings)
    if own_questions:
        return rank([yes_or_no(each, wording.yes_no, builder) for each in own_questions], builder, listed=True)
    if builder.settings.multiple == "listed":
        return _each_against_none(question, builder)
    return _each_name(question, builder)


def _each_against_none(question: MultipleChoice, builder: PromptBuilder) -> Readout:
    """Each option's odds as the reply against "none of these". One prompt lists them all, or a few share them."""
    texts, names = question.option_texts(builder.settings), [option.name for option in question.options_in_words]
    none = "nothing" if NONE_OF_THESE in names else NONE_OF_THESE
    prompts = -(-len(names) // LISTED_OPTIONS)
    slots = []
    for first in range(prompts):
        listing = _listed([*texts[first::prompts], none], builder)
        prompt = builder.ask(question.instructions, listing + builder.wording.label, builder.wording.label_lead)
        slots.append((prompt, _quoted([*names[first::prompts], none], builder)))
    lists = (yield from rank(slots, builder)).log_probs
    return normalised([lists[index % prompts][[-1, index // prompts]] for index in range(len(names))])


def _each_name(question: MultipleChoice, builder: PromptBuilder) -> Readout:
    """Each option's log-probability as the reply, in the place of its log-odds. Priors make odds of that.

    A description counts as one token, or a long one would drown the name.
    """
    prompt = builder.ask(question.instructions, builder.wording.label, builder.wording.label_lead)
    wanted = []
    for option in question.options_in_words:
        named = prompt.then(option.name)
        meant = named.then(": " + " ".join(option.description.split())) if option.description else None
        wanted.append((named.tokens_from(named.kept), meant and meant.tokens_from(meant.kept)))
    yield
    scores = [name.values.sum() + (meaning.values.mean() if meaning else 0) for name, meaning in wanted]
    return normalised([torch.stack([torch.zeros(()), score]) for score in scores])


def choice_by_name(question: Choice, builder: PromptBuilder) -> Readout:
    replies = question.option_texts(builder.settings)
    listing = _listing(replies, builder)
    if listing and builder.settings.option_style == "name_desc":
        replies = [option.name for option in question.options_in_words]  # the list has already said what each means
    return _pick(question.instructions, listing, replies, builder)


def _pick(instructions: str, listing: str, replies: Sequence[str], builder: PromptBuilder) -> Readout:
    builder.tokenizer.require_distinct(replies)
    prompt = builder.ask(instructions, listing + builder.wording.label, builder.wording.label_lead)
    return rank([(prompt, _quoted(replies, builder))], builder, listed=bool(listing))


def score_by_name(question: Score, builder: PromptBuilder) -> Readout:
    levels = question.option_texts(builder.settings)
    builder.tokenizer.require_distinct(levels)
    listing = _listing(levels, builder)
    prompt = builder.ask(question.instructions, listing + builder.wording.level, builder.wording.level_lead)
    return rank([(prompt, _quoted(levels, builder))], builder, listed=bool(listing))


def estimate_by_name(question: Estimate, builder: PromptBuilder) -> Readout:
    request = builder.wording.estimate.format(low=question.grid[0], high=question.grid[-1]) + unit_note(
        question.unit, builder
    )
    prompt = builder.ask(question.instructions, request, builder.wording.estimate_lead)
    return rank([(prompt, [f"{value}{builder.wording.closing_quote}" for value in question.grid])], builder)
