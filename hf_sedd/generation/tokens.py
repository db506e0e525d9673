"""Generation from token ids: continuing prompts, and filling masks."""

import torch
from torch import Tensor

from hf_sedd.diffusion.inputs import Inputs
from hf_sedd.diffusion.network import Network
from hf_sedd.generation.infilling import fill_gaps
from hf_sedd.generation.request import Request
from hf_sedd.network.inputs import check_ids


def fill_masks(network: Network, ids: Tensor, attention_mask: Tensor | None, request: Request) -> Tensor:
    real = _text_in(network, ids, attention_mask)
    return fill_gaps(network, ids, real, [0] * len(ids), request).ids.to(ids.device)


def continue_prompts(network: Network, ids: Tensor | None, attention_mask: Tensor | None, request: Request) -> Tensor:
    """The new tokens are the last columns, whichever side the prompts are padded on."""
    config, settings = network.config, request.settings
    if ids is None:
        ids = torch.tensor([[] if settings.start_token_id is None else [settings.start_token_id]], dtype=torch.long)
    real = _text_in(network, ids, attention_mask)
    # As in transformers, `max_length` is the width of the result, and so counts padding.
    prompt_length = ids.shape[1] if settings.max_length else int(real.sum(-1).max())
    count = settings.new_tokens(config.max_position_embeddings, prompt_length)
    canvas = fill_gaps(network, ids, real, [count] * len(ids), request)
    if request.stopping_criteria:
        count = int(canvas.lengths.max())
    paddings = (settings.pad_token_id, *settings.stop_tokens, config.mask_token_id)
    sequences = canvas.ids.masked_fill(canvas.ended, next(each for each in paddings if each is not None))
    return sequences[:, : canvas.start + count].contiguous().to(ids.device)


def _text_in(network: Network, ids: Tensor, attention_mask: Tensor | None) -> Tensor:
    """Neither padding, nor the special tokens that the network puts around a text by itself."""
    real = check_ids(network.config, ids, attention_mask, network.config.id_limit)
    return network.text_in(Inputs(ids, real))
