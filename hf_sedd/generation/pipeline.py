"""`transformers.pipeline` for SEDD: text in, text out."""

from collections.abc import Iterable, Mapping
from itertools import groupby
from typing import Any

from torch.utils.data import Dataset
from transformers import Pipeline

from hf_sedd.checks import require_count
from hf_sedd.diffusion.draws import seeded
from hf_sedd.generation.text import encode_template
from hub_audit.modeling.streaming import run_many


class SEDDPipeline(Pipeline):
    """Takes the options of `generate_text`, and answers in the shape of the stock text-generation pipeline.

    As there, `return_full_text=False` leaves the prompt out, and `max_length` counts the prompt's tokens with the new
    ones and yields to `max_new_tokens`.
    """

    # The model brings the tokenizer that was audited with it.
    _load_tokenizer = _load_processor = _load_image_processor = _load_feature_extractor = False
    _load_video_processor = False

    def __init__(self, model: Any, **kwargs: Any) -> None:
        if model.graphs and kwargs.get("device") is None:
            kwargs["device"] = "cpu"  # the stock default is a GPU, if there is one
        super().__init__(model, **kwargs | {"tokenizer": model.require_tokenizer()})

    def __call__(self, inputs: Any, *, batch_size: int | None = None, num_workers: Any = None, **kwargs: Any) -> Any:
        options = self._forward_params | kwargs
        if options.get("seed") is not None and options.get("generator") is None:
            options["generator"] = seeded(options.pop("seed"))  # or every batch would repeat the first one's draws

        def run_batch(texts: list[Any]) -> list[Any]:
            return self.run_single(texts, {}, options, {})

        if isinstance(inputs, str | Mapping) or not isinstance(inputs, Iterable | Dataset):
            return run_batch([inputs])[0]
        return run_many(inputs, run_batch, batch_size or self._batch_size or 1)

    def _sanitize_parameters(self, **options: Any) -> tuple[dict[str, Any], dict[str, Any], dict[str, Any]]:
        return {}, options, {}

    def preprocess(self, texts: list[str]) -> list[str]:
        if not all(isinstance(text, str) for text in texts):
            raise ValueError("The pipeline takes a text or a list of texts, or a generator or Dataset of them.")
        return texts

    def _forward(
        self, texts: list[str], return_full_text: bool | None = None, max_length: int | None = None, **options: Any
    ) -> list[list[str]]:
        new_text_only = return_full_text is not None and not return_full_text
        if new_text_only and any(self.model.config.mask_token_id in self._ids(text) for text in texts):
            raise ValueError("return_full_text=False needs a prompt to leave out, and a text with gaps is not one.")
        samples: list[str] = []
        if max_length is None or options.get("max_new_tokens") is not None:
            samples = self.model.generate_text(texts, **options)
        else:
            for room, alike in groupby(texts, lambda text: self._room_after(text, max_length)):
                samples += self.model.generate_text(list(alike), **options | {"max_new_tokens": room})
        each = len(samples) // len(texts)
        grouped = [samples[start : start + each] for start in range(0, len(samples), each)]
        return list(map(self._without_prompt, texts, grouped)) if new_text_only else grouped

    def _ids(self, text: str) -> list[int]:
        return encode_template(self.tokenizer, self.model.config, text)

    def _room_after(self, text: str, max_length: int) -> int:
        require_count("max_length", max_length)
        used = len(self._ids(text))
        if used >= max_length:
            raise ValueError(f"A prompt has {used:,} tokens and max_length is {max_length:,}, so nothing can follow.")
        return max_length - used

    def _without_prompt(self, text: str, samples: list[str]) -> list[str]:
        """A sample opens with the prompt as the tokenizer spells it, which may be in other case and spacing."""
        (spelt,) = self.model.generate_text(text, max_new_tokens=0, num_return_sequences=1)
        return [sample[len(spelt) :] for sample in samples]

    def postprocess(self, samples: list[list[str]]) -> list[list[dict[str, str]]]:
        return [[{"generated_text": text} for text in of_prompt] for of_prompt in samples]
