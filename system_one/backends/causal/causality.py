"""Being in transformers' causal mapping does not make a model causal, so it is tried."""

import torch

from system_one.backends.causal.backbone import Backbone
from system_one.runtime.modules import evaluating, uncompiled
from system_one.runtime.probing import MODEL_ERRORS, alike, out_of_memory

SHORT, LONG = 5, 20


def require_causal(backbone: Backbone) -> None:
    """Refuses a backbone that cannot be read from tokens alone, or in which a token sees those after it."""
    name = backbone.model.config.model_type
    try:
        with evaluating(backbone.model), uncompiled(backbone.model):
            alone, followed = _opening(backbone, SHORT), _opening(backbone, LONG)
    except MODEL_ERRORS as error:
        if out_of_memory(error):
            raise
        raise ValueError(f"This {name} model cannot be read from text alone: {error}") from error
    hashes = "lsh" in getattr(backbone.config, "attn_layers", ())  # Reformer sorts a long text's tokens all together
    if hashes or (alone.isfinite().all() and not alike(backbone.model, followed, alone)):
        raise ValueError(
            f"This {name} model is not a causal language model: what it makes of a token depends on later ones."
        )


def _opening(backbone: Backbone, length: int) -> torch.Tensor:
    """The logits at the first tokens of a text of that length."""
    ids = (20 + 7 * torch.arange(length, device=backbone.device)) % backbone.config.vocab_size
    return backbone.model(input_ids=ids[None], use_cache=False).logits[0, :SHORT].float()
