"""The vocabulary's side of a model: its tokenizer, its embeddings, and growing both."""

import copy
from contextlib import suppress
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Any

from torch import nn

from hf_sedd.diffusion.configuration import SPARE_PAD, DiffusionConfig
from hf_sedd.network.exported import NOT_TRAINABLE
from hf_sedd.network.linear import use_own_linear
from hf_sedd.network.tokenizer import adapt_tokenizer, replacement
from hub_audit.modeling.late_tokenizers import expect_tokenizer, tokenizer_saved_before


class VocabularyMixin:
    """Comes first among a model's bases. The embeddings are those of its `backbone`, unless it overrides that."""

    config: DiffusionConfig

    if TYPE_CHECKING:

        def __getattr__(self, name: str) -> Any: ...

    @property
    def tokenizer(self) -> Any:
        """From the audited files, or None. One that you set is given the model's mask, a pad token and the context."""
        return self._tokenizer

    @tokenizer.setter
    def tokenizer(self, tokenizer: Any) -> None:
        if tokenizer is not None:
            adapt_tokenizer(self.config, tokenizer)
        self._tokenizer = tokenizer
        self._named_tokens = self.config.vocab_size if tokenizer is None else len(tokenizer)

    def require_tokenizer(self) -> Any:
        """The tokenizer, or a ValueError that says how to add one."""
        if self.tokenizer is None:
            raise ValueError("This model has no tokenizer. Set model.tokenizer, or add one with `hf-sedd convert`.")
        return self.tokenizer

    def get_input_embeddings(self) -> Any:
        return None if self.graphs else self.backbone.get_input_embeddings()

    def set_input_embeddings(self, value: nn.Module) -> None:
        self.backbone.set_input_embeddings(value)

    def get_output_embeddings(self) -> Any:
        return None if self.graphs else self.backbone.get_output_embeddings()

    def set_output_embeddings(self, new_embeddings: nn.Module) -> None:
        self.backbone.set_output_embeddings(new_embeddings)

    def resize_token_embeddings(
        self, new_num_tokens: int | None = None, pad_to_multiple_of: int | None = None, mean_resizing: bool = True
    ) -> Any:
        """Makes room for the tokens that were added to the tokenizer. The mask keeps its id.

        Args:
            new_num_tokens: The tokenizer's new length.
            pad_to_multiple_of: Rounds the number of rows up. The spare ones are never drawn.
            mean_resizing: Whether the new rows start at the mean of the old ones, or at random.

        Returns:
            The input embeddings.

        Raises:
            ValueError: If a token would be lost, or the model is an export.
        """
        if self.graphs:
            raise ValueError(NOT_TRAINABLE)
        config, rows_before = self.config, self.config.vocab_size
        spare_pad = set()
        if self.tokenizer is not None and self.tokenizer.get_vocab().get(SPARE_PAD) == rows_before:
            spare_pad = {rows_before}
        wanted = rows_before if new_num_tokens is None else new_num_tokens
        if wanted in (rows_before, rows_before + len(spare_pad)) and pad_to_multiple_of is None:
            return self.get_input_embeddings()
        least = min(self._named_tokens, rows_before)
        if wanted < least:
            raise ValueError(
                f"{wanted:,} rows would lose some of the model's {least:,} tokens, which count its mask. "
                "Add tokens to model.tokenizer, and pass its length."
            )

        mask_id = config.mask_token_id if config.graph == "absorb" else None
        self._resize_rows(wanted, pad_to_multiple_of, mean_resizing)
        rows = self.get_input_embeddings().num_embeddings
        config.update({"vocab_size": rows, "mask_id": mask_id, "resized": True})

        still_suppressed = {id_ for id_ in self.generation_config.suppress_tokens or () if id_ < self._named_tokens}
        suppressed = still_suppressed | spare_pad | set(range(wanted, rows))
        self.generation_config.suppress_tokens = sorted(id_ for id_ in suppressed if id_ < rows) or None
        self._named_tokens = wanted
        return self.get_input_embeddings()

    def _resize_rows(self, rows: int, pad_to_multiple_of: int | None, mean_resizing: bool) -> None:
        self.backbone.resize_token_embeddings(rows, pad_to_multiple_of, mean_resizing)
        use_own_linear(self.backbone)

    def _before_saving(self, target: Path) -> None:
        """A tokenizer that was saved there first is kept, if it suits the model."""
        if (getattr(self.config, "pad_token_id", None) or 0) >= self.config.vocab_size:
            self.config.pad_token_id = None  # a Trainer notes the spare one there, and transformers then warns of it
        found = tokenizer_saved_before(target, self.config)
        if found is not None:
            with suppress(ValueError):
                self.tokenizer = replacement(self.config, self.tokenizer, found)

    def _after_saving(self) -> None:
        expect_tokenizer(self, partial(replacement, copy.deepcopy(self.config), self.tokenizer))
