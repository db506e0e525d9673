"""Generation from text."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any

import torch
from torch.nn.utils.rnn import pad_sequence

from hf_sedd.diffusion.network import Network
from hf_sedd.generation.chat import ChatDraft, is_chat, turn_end_ids
from hf_sedd.generation.drafts import Draft
from hf_sedd.generation.gap_lengths import likeliest_sizes
from hf_sedd.generation.gaps import GappedText
from hf_sedd.generation.infilling import fill_gaps
from hf_sedd.generation.request import Request
from hf_sedd.generation.spacing import banned_by_rule
from hf_sedd.generation.window import Bans
from hf_sedd.network.inputs import check_ids


@dataclass(frozen=True)
class TextJob:
    drafts: Sequence[Draft | ChatDraft]
    request: Request


def draft_prompts(network: Network, tokenizer: Any, prompts: Any, request: Request, extend_gaps: bool) -> TextJob:
    """One text or chat, or several. A text with gaps gets no new tokens at its end, unless `extend_gaps`."""
    config, settings = network.config, request.settings
    batch = [prompts] if isinstance(prompts, str | Mapping) or is_chat(prompts) else list(prompts)
    if all(isinstance(text, str) for text in batch):
        drafts = []
        for text in [GappedText.read(tokenizer, config, each) for each in batch]:
            sizes = likeliest_sizes(network, tokenizer, settings, text)
            drafts.append(Draft(tokenizer, config, settings, text.literals, sizes, extend_gaps or not sizes))
        return TextJob(drafts, request)
    if not all(map(is_chat, batch)):
        raise ValueError("The prompts must all be texts, or all be lists of messages.")
    settings = replace(settings, eos_token_id=[*settings.stop_tokens, *turn_end_ids(tokenizer)])
    replies = [ChatDraft(tokenizer, config, settings, chat) for chat in batch]
    return TextJob(replies, replace(request, settings=settings))


def complete_drafts(network: Network, tokenizer: Any, job: TextJob) -> list[str]:
    config, settings, drafts = network.config, job.request.settings, job.drafts
    if not drafts:
        return []
    prompts = [torch.tensor(draft.prompt, dtype=torch.long) for draft in drafts]
    ids = pad_sequence(prompts, batch_first=True, padding_value=-1, padding_side="left")
    real, start = check_ids(config, ids, ids >= 0, config.id_limit), ids.shape[1]
    rules = [torch.tensor([0] * (start - len(draft.prompt)) + draft.rules, dtype=torch.long) for draft in drafts]
    bans = None
    if any(each.any() for each in rules):
        bans = Bans(pad_sequence(rules, batch_first=True), banned_by_rule(tokenizer, config).to(network.input_device))

    canvas = fill_gaps(network, ids, real, [draft.new_tokens for draft in drafts], job.request, bans)
    texts = []
    for index, (row, length) in enumerate(zip(canvas.ids.tolist(), canvas.lengths.tolist(), strict=True)):
        draft = drafts[index // settings.num_return_sequences]
        new = [token for token in row[start : start + length] if token not in settings.stop_tokens]
        texts.append(draft.finish(row[start - len(draft.prompt) : start], new))
    return texts
