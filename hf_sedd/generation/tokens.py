"""Generation from token ids: continuing prompts, and filling masks."""

import torch
from torch import Tensor

from hf_sedd.diffusion.configuration import DiffusionConfig
from hf_sedd.diffusion.network import Network
from hf_sedd.generation.infilling import Request, fill_gaps
from hf_sedd.generation.settings import SamplingSettings
from hf_sedd.network.inputs import check_ids


def fill_masks(network: Network, ids: Tensor, attention_mask: Tensor | None, request: Request) -> Tensor:
    real = check_ids(network.config, ids, attention_mask, network.config.id_limit)
    return fill_gaps(network, ids, real, request)


def continue_prompts(network: Network, ids: Tensor | None, attention_mask: Tensor | None, request: Request) -> Tensor:
    """The new tokens are the last columns, whichever side the prompts are padded on."""
    config, settings = network.config, request.settings
    if ids is None:
        ids = torch.empty(1, 0, dtype=torch.long)
    real = check_ids(config, ids, attention_mask, config.id_limit)
    masks = ids.new_full((len(ids), new_token_count(config, settings, int(real.sum(-1).max()))), config.mask_token_id)
    added = torch.ones_like(masks, dtype=torch.bool)
    real, new = (torch.cat([start, added], -1) for start in (real, torch.zeros_like(real)))
    sequences = fill_gaps(network, torch.cat([ids, masks], -1), real, request, new)
    if settings.stop_tokens:
        new = sequences[:, ids.shape[1] :]
        stops = torch.isin(new, new.new_tensor(settings.stop_tokens)).long()
        padding = settings.stop_tokens[0] if settings.pad_token_id is None else settings.pad_token_id
        new.masked_fill_(stops.cumsum(-1) > stops, padding)
    return sequences


def new_token_count(config: DiffusionConfig, settings: SamplingSettings, prompt_length: int) -> int:
    """Unless it is set: the rest of the context, or one more block if the prompt fills that."""
    if settings.max_new_tokens is not None:
        return settings.max_new_tokens
    context = config.max_position_embeddings
    return context - prompt_length or settings.stride(context)
