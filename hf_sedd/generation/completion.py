"""Generation from text."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import torch
from torch.nn.utils.rnn import pad_sequence

from hf_sedd.diffusion.network import Network
from hf_sedd.generation.chat import ChatDraft, Messages, turn_end_ids
from hf_sedd.generation.drafts import Draft
from hf_sedd.generation.gaps import GappedText
from hf_sedd.generation.infilling import fill_gaps
from hf_sedd.generation.request import Request
from hf_sedd.generation.settings import SamplingSettings
from hf_sedd.generation.spacing import banned_by_rule
from hf_sedd.generation.window import Bans
from hf_sedd.network.inputs import check_ids


def draft_text(network: Network, tokenizer: Any, text: str, settings: SamplingSettings, extend_gaps: bool) -> Draft:
    """A text with gaps gets no new tokens at its end, unless `extend_gaps`."""
    gapped = GappedText.read(tokenizer, network.config, text)
    return Draft(tokenizer, network.config, settings, gapped, extend_gaps or not gapped.sizes)


def reply_to(network: Network, tokenizer: Any, chats: Sequence[Messages], request: Request) -> list[str]:
    stops = [*request.settings.stop_tokens, *turn_end_ids(tokenizer)]
    settings = replace(request.settings, eos_token_id=stops)
    drafts = [ChatDraft(tokenizer, network.config, settings, chat) for chat in chats]
    return complete_drafts(network, tokenizer, drafts, replace(request, settings=settings))


def complete_drafts(
    network: Network, tokenizer: Any, drafts: Sequence[Draft | ChatDraft], request: Request
) -> list[str]:
    config, settings = network.config, request.settings
    if not drafts:
        return []
    prompts = [torch.tensor(draft.prompt, dtype=torch.long) for draft in drafts]
    ids = pad_sequence(prompts, batch_first=True, padding_value=-1, padding_side="left")
    real, start = check_ids(config, ids, ids >= 0, config.id_limit), ids.shape[1]
    rules = [torch.tensor([0] * (start - len(draft.prompt)) + draft.rules, dtype=torch.long) for draft in drafts]
    bans = None
    if any(each.any() for each in rules):
        bans = Bans(pad_sequence(rules, batch_first=True), banned_by_rule(tokenizer, config).to(network.input_device))

    canvas = fill_gaps(network, ids, real, [draft.new_tokens for draft in drafts], request, bans)
    texts = []
    for index, (row, length) in enumerate(zip(canvas.ids.tolist(), canvas.lengths.tolist(), strict=True)):
        draft = drafts[index // settings.num_return_sequences]
        new = [token for token in row[start : start + length] if token not in settings.stop_tokens]
        texts.append(draft.finish(row[start - len(draft.prompt) : start], new))
    return texts
