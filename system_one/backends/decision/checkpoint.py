"""Loading a decision model for `wrap`, with its head and its adapter. No artifact carries this."""

import warnings
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from pathlib import PurePosixPath
from typing import Any

import torch
from huggingface_hub.errors import StrictDataclassError
from transformers import MODEL_FOR_DECISION_MAPPING, AutoModelForDecision, AutoProcessor, AutoTokenizer
from transformers.decision import DecisionConfig
from transformers.decision.modeling_utils import DecisionMixin

from hub_audit.artifact.errors import some_of
from system_one.backends.causal.backbone import Backbone
from system_one.backends.causal.causality import require_causal
from system_one.backends.causal.trees import PROCESSOR_FILES
from system_one.backends.checkpoint import Checkpoint, Loaded
from system_one.backends.decision.config import STORED_AS, has_head, store_decision_config

ADAPTER_FILES = ("adapter_config.json", "adapter_model.safetensors")


@dataclass(frozen=True)
class _HeadLoader:
    """Passes over a head's own `from_pretrained`, which fails when it is asked which weights were missing."""

    head_class: Any
    config: Any

    def from_pretrained(self, name: Any, **options: Any) -> Any:
        stock: Any = super(DecisionMixin, self.head_class)
        return stock.from_pretrained(name, config=self.config, **options)


def load_decision_model(
    checkpoint: Checkpoint, auto_class: Callable[[Any], Any], dtype: Any, head_files: Sequence[str]
) -> Loaded:
    """`head_files` are those of its files that mean nothing unless transformers reads a head from them."""
    name, commit = str(checkpoint.source.repo_id or checkpoint.source.folder), checkpoint.source.commit
    head_class = MODEL_FOR_DECISION_MAPPING.get(type(checkpoint.config), None)
    head_config = decision_config = None
    try:
        if head_class is not None:
            head_config, decision_config = head_class.checkpoint_config(name, revision=commit)
        if decision_config is None:
            decision_config = DecisionConfig.from_pretrained(name, revision=commit)
        if STORED_AS in checkpoint.config_fields and decision_config == DecisionConfig():  # an artifact's backbone
            decision_config = DecisionConfig(**checkpoint.config_fields[STORED_AS])
        decision_config.logits_processors  # noqa: B018  # making them checks the temperatures
    except (ValueError, KeyError, TypeError, AttributeError, StrictDataclassError) as error:
        raise ValueError(f"The decision files of {checkpoint.name} cannot be read: {error!r}.") from None
    if head_files and head_config is None:
        raise ValueError(
            f"{checkpoint.name} has a {head_files[0]}, from which transformers reads no decision head for a "
            f"{checkpoint.config.model_type} model. A later release may. To ask the language model without its head, "
            "wrap it with backend='causal'."
        )
    preprocessor = AutoProcessor if any(map(checkpoint.has, PROCESSOR_FILES)) else AutoTokenizer
    if head_config is not None:
        # A head that lies beside the weights may have no bias, which is then zero.
        loaded = checkpoint.load(_HeadLoader(head_class, head_config), dtype, preprocessor, may_lack=["proj.bias"])
    elif auto_class(checkpoint.config) is AutoModelForDecision:
        loaded = checkpoint.load(_HeadLoader(head_class, checkpoint.config), dtype, preprocessor)
    else:
        loaded = checkpoint.load(auto_class(checkpoint.config), dtype, preprocessor)
    model = loaded.backbone
    if decision_config.adapter:
        model = _merged(model, checkpoint, decision_config.adapter)
    if not has_head(model):
        require_causal(Backbone(model))
    store_decision_config(model, replace(decision_config, adapter=None))
    return replace(loaded, backbone=model)


def _merged(model: Any, checkpoint: Checkpoint, subfolder: str) -> Any:
    paths = [checkpoint.path(str(PurePosixPath(subfolder, name))) for name in ADAPTER_FILES]
    if paths[0] is None or paths[1] is None:
        raise ValueError(
            f"{checkpoint.name} names an adapter in {subfolder!r}, which must hold {' and '.join(ADAPTER_FILES)}."
        )
    try:
        from peft import PeftConfig, PeftModel
    except ImportError:
        raise ImportError("Merging this decision model's adapter needs peft: pip install 'hf-sedd[train]'") from None
    folder = str(paths[0].parent)
    with warnings.catch_warnings():
        warnings.filterwarnings("ignore", ".*tie_word_embeddings")  # `_untie_if_adapted` sees to that
        adapted = PeftModel(model, PeftConfig.from_pretrained(folder))
    missing = adapted.load_adapter(folder, adapted.active_adapter, torch_device="cpu").missing_keys
    if missing:
        raise ValueError(f"The adapter in {subfolder!r} does not fit the model: it lacks {some_of(missing)}.")
    _untie_if_adapted(model)
    merged = adapted.merge_and_unload(safe_merge=True)
    vars(merged).pop("peft_config", None)
    return merged.eval().requires_grad_()


def _untie_if_adapted(model: Any) -> None:
    """An adapter on the embeddings or on the output layer must not be merged into the other too."""
    ends = [model.get_input_embeddings(), model.get_output_embeddings()]
    if ends[1] is None or ends[0].weight is not ends[1].weight or not any(hasattr(end, "base_layer") for end in ends):
        return
    output = getattr(ends[1], "base_layer", ends[1])
    output.weight = torch.nn.Parameter(output.weight.detach().clone())
    model.config.tie_word_embeddings = model.config.get_text_config().tie_word_embeddings = False
    model.all_tied_weights_keys = {}
