"""The methods that a diffusion model writes with."""

from collections.abc import Sequence
from typing import TYPE_CHECKING, Any, Unpack

from torch import Tensor

from hf_sedd.diffusion.draws import Generators, seeded
from hf_sedd.diffusion.network import Network
from hf_sedd.generation.infilling import Callback, Request
from hf_sedd.generation.settings import SamplingSettings
from hf_sedd.generation.text import complete_texts
from hf_sedd.generation.tokens import continue_prompts, fill_masks

if TYPE_CHECKING:
    from hf_sedd.generation.options import GenerationOptions


class SamplingMixin(Network):
    """For a network with a `generation_config` and `require_tokenizer`."""

    if TYPE_CHECKING:

        def __getattr__(self, name: str) -> Any: ...

    def generate(
        self,
        input_ids: Tensor | None = None,
        attention_mask: Tensor | None = None,
        **options: "Unpack[GenerationOptions]",
    ) -> Tensor:
        """Continues prompts, and fills any masks in them.

        Args:
            input_ids: [batch, length], or None to write from nothing.
            attention_mask: [batch, length], with 0 at padding on either side.
            **options: See `GenerationOptions`.

        Returns:
            [batch × num_return_sequences, length + max_new_tokens].
        """
        return continue_prompts(self, input_ids, attention_mask, self._request(**options))

    def infill(
        self, input_ids: Tensor, attention_mask: Tensor | None = None, **options: "Unpack[GenerationOptions]"
    ) -> Tensor:
        """Puts a sampled token in place of every `config.mask_token_id`.

        Args:
            input_ids: [batch, length].
            attention_mask: [batch, length], with 0 at padding.
            **options: See `GenerationOptions`.

        Returns:
            [batch × num_return_sequences, length].
        """
        return fill_masks(self, input_ids, attention_mask, self._request(**options))

    def generate_text(self, prompts: str | Sequence[str] = "", **options: "Unpack[GenerationOptions]") -> list[str]:
        """Fills each `<mask:N>` with N tokens, or continues a prompt that has no gap.

        Args:
            prompts: One text or several.
            **options: See `GenerationOptions`.

        Returns:
            `num_return_sequences` whole texts for each prompt.

        Raises:
            ValueError: If a prompt is past the context, or has characters that the tokenizer lacks.
        """
        texts = [prompts] if isinstance(prompts, str) else list(prompts)
        extend_gaps = options.get("max_new_tokens") is not None
        return complete_texts(self, self.require_tokenizer(), texts, self._request(**options), extend_gaps)

    def _request(
        self,
        generator: Generators = None,
        seed: int | None = None,
        callback: Callback | None = None,
        token_type_ids: Tensor | None = None,
        **settings: Any,
    ) -> Request:
        if seed is not None:
            if generator is not None:
                raise ValueError("Pass either seed or generator, not both.")
            generator = seeded(seed)
        return Request(SamplingSettings.resolve(self.generation_config, **settings), generator, callback)
