"""The methods that a diffusion model writes with."""

from collections.abc import Callable, Mapping, Sequence
from typing import TYPE_CHECKING, Any, Unpack

from torch import Tensor
from transformers.generation import GenerateDecoderOnlyOutput

from hf_sedd.diffusion.draws import Generators, seeded
from hf_sedd.diffusion.network import Network
from hf_sedd.generation.chat import Messages, is_chat
from hf_sedd.generation.completion import complete_drafts, draft_text, reply_to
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

        Args:
            prompts: One text or several, or one list of messages or several. A message has a `role` and a `content`.
            **options: See `GenerationOptions`.

        Returns:
            For each prompt, `num_return_sequences` whole texts, or as many replies of the assistant.

        Raises:
            ValueError: If a prompt is past the context, or has characters that the tokenizer lacks.
        """
        batch: list[Any] = [prompts] if isinstance(prompts, str | Mapping) or is_chat(prompts) else list(prompts)
        tokenizer, request = self.require_tokenizer(), self._request(**options)
        if all(isinstance(text, str) for text in batch):
            drafts = [draft_text(self, tokenizer, text, request.settings, asks_for_length(options)) for text in batch]
            return complete_drafts(self, tokenizer, drafts, request)
        if not all(map(is_chat, batch)):
            raise ValueError("The prompts must all be texts, or all be lists of messages.")
        return reply_to(self, tokenizer, batch, request)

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


def asks_for_length(options: Mapping[str, Any]) -> bool:
    """Only then does a text with gaps get new tokens at its end too."""
    return options.get("max_new_tokens") is not None or options.get("max_length") is not None


def _as_asked(sequences: Tensor, request: Request) -> Any:
    if request.settings.return_dict_in_generate:
        return GenerateDecoderOnlyOutput(sequences=sequences)  # type: ignore[arg-type]
    return sequences
