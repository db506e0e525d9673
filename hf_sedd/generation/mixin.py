"""The methods that a diffusion model writes with."""

from collections.abc import Callable, Sequence
from typing import TYPE_CHECKING, Any, Unpack

from torch import Tensor
from transformers.generation import GenerateDecoderOnlyOutput

from hf_sedd.diffusion.draws import Generators, seeded
from hf_sedd.diffusion.network import Network
from hf_sedd.generation.chat import Messages
from hf_sedd.generation.completion import TextJob, complete_drafts, draft_prompts
from hf_sedd.generation.request import Callback, Request
from hf_sedd.generation.settings import SamplingSettings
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
        request = self._request(**options)
        return _as_asked(continue_prompts(self, input_ids, attention_mask, request), request)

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
        request = self._request(**options)
        return _as_asked(fill_masks(self, input_ids, attention_mask, request), request)

    def generate_text(
        self, prompts: str | Messages | Sequence[str | Messages] = "", **options: "Unpack[GenerationOptions]"
    ) -> list[str]:
        """Fills each `<mask:N>` with N tokens, continues a text that has no gap, or replies to messages.

        `<mask:1-6>` and `<mask:?>` get the length that the model finds likeliest.

        Args:
            prompts: One text or several, or one list of messages or several. A message has a `role` and a `content`.
            **options: See `GenerationOptions`.

        Returns:
            For each prompt, `num_return_sequences` whole texts, or as many replies of the assistant.

        Raises:
            ValueError: If a prompt is past the context, or has characters that the tokenizer lacks.
        """
        return complete_drafts(self, self.require_tokenizer(), self._text_job(prompts, **options))

    def _text_job(self, prompts: Any, **options: Any) -> TextJob:
        extend_gaps = options.get("max_new_tokens") is not None or options.get("max_length") is not None
        return draft_prompts(self, self.require_tokenizer(), prompts, self._request(**options), extend_gaps)

    def _request(
        self,
        generator: Generators = None,
        seed: int | None = None,
        callback: Callback | None = None,
        streamer: Any = None,
        stopping_criteria: Sequence[Callable[..., Any]] | None = None,
        token_type_ids: Tensor | None = None,
        **options: Any,
    ) -> Request:
        if seed is not None:
            if generator is not None:
                raise ValueError("Pass either seed or generator, not both.")
            generator = seeded(seed)
        settings = SamplingSettings.resolve(self.generation_config, **options)
        return Request(settings, generator, callback, streamer, stopping_criteria or ())


def _as_asked(sequences: Tensor, request: Request) -> Any:
    if request.settings.return_dict_in_generate:
        return GenerateDecoderOnlyOutput(sequences=sequences)
    return sequences
