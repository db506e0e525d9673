"""Causal language models, asked in their own chat template."""

from dataclasses import replace
from typing import TYPE_CHECKING, Any

from transformers import (
    AutoProcessor,
    AutoTokenizer,
)

from system_one.backends.causal.backbone import Backbone
from system_one.backends.causal.causality import require_causal
from system_one.backends.causal.trees import PROCESSOR_FILES, TreeBackend
from system_one.backends.language_model.backend import LanguageModelBackend
from system_one.prompting.template import ChatTemplate
from system_one.questions.boxes import Box, Boxes
from system_one.questions.choice import Choice, MultipleChoice
from system_one.questions.estimate import Estimate
from system_one.questions.noul import Noul
from system_one.questions.score import Score
from system_one.questions.spans import Date, Number, Text
from system_one.settings import D1_KEYS, LISTED_OPTIONS, Settings

if TYPE_CHECKING:
    from system_one.backends.checkpoint import Checkpoint, Loaded


# A list of options misleads backbones up to 1.7B, less so as they grow. Where that ends is a guess.
LISTING_PARAMETERS = 3_000_000_000


class CausalBackend(TreeBackend, LanguageModelBackend):
    name = "causal"
    description = "a causal language model"
    method = "Each possible answer is scored as its reply. The state is read once for all the questions."
    answers = (*LanguageModelBackend.answers, Box, Boxes)
    learns = (Noul, Choice, MultipleChoice, Score, Text, Number, Date, Estimate, Box, Boxes)
    defaults = {"none_bias": 4.0}  # noqa: RUF012
    takes_media = True
    settings_read = (
        *LanguageModelBackend.settings_read,
        *("readout", "codes", "spans", "whole_words", "attention", "set_size"),
        *("max_pixels", "numbers", "box_edges", "prompt"),
    )

    @classmethod
    def load(cls, checkpoint: "Checkpoint", settings: Settings, dtype: Any) -> "Loaded":
        # A vision-language model that was tuned on text is often saved with its tokenizer alone.
        preprocessor = AutoProcessor if any(map(checkpoint.has, PROCESSOR_FILES)) else AutoTokenizer
        loaded = checkpoint.load(cls.auto_class(checkpoint.config), dtype, preprocessor)
        if settings.attention == "causal":
            require_causal(Backbone(loaded.backbone))
        if any(hasattr(checkpoint.config, key) for key in D1_KEYS):
            return loaded
        listed = LISTED_OPTIONS if loaded.backbone.num_parameters() >= LISTING_PARAMETERS else 0
        return replace(loaded, settings={"codes": 2, "list_options": listed})

    @classmethod
    def template(cls, tokenizer: Any, settings: Settings) -> ChatTemplate:
        return ChatTemplate.of(tokenizer, settings)
