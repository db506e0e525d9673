"""`transformers.pipeline` for SEDD: text in, text out."""

from collections.abc import Iterable, Mapping
from typing import Any

from torch.utils.data import Dataset
from transformers import Pipeline

from hf_sedd.diffusion.draws import seeded
from hf_sedd.generation.chat import Messages, begun_reply, is_chat
from hf_sedd.generation.gaps import GappedText
from hub_audit.modeling.streaming import run_many


class SEDDPipeline(Pipeline):
    """Takes the options of `generate_text`, and answers in the shape of the stock text-generation pipeline.

    As there, `return_full_text=False` leaves the prompt out, and messages come back with the reply added.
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

        if isinstance(inputs, str | Mapping) or is_chat(inputs) or not isinstance(inputs, Iterable | Dataset):
            return run_batch([inputs])[0]
        return run_many(inputs, run_batch, batch_size or self._batch_size or 1)

    def _sanitize_parameters(self, **options: Any) -> tuple[dict[str, Any], dict[str, Any], dict[str, Any]]:
        return {}, options, {}

    def preprocess(self, prompts: list[Any]) -> list[Any]:
        if not all(isinstance(prompt, str) or is_chat(prompt) for prompt in prompts):
            raise ValueError("The pipeline takes a text or a list of messages, or several of either.")
        return prompts

    def _forward(self, prompts: list[Any], return_full_text: bool | None = None, **options: Any) -> list[list[Any]]:
        whole = return_full_text is None or return_full_text
        if not whole and any(map(self._has_gaps, prompts)):
            raise ValueError("return_full_text=False needs a prompt to leave out, and a text with gaps is not one.")
        samples = self.model.generate_text(prompts, **options)
        each = len(samples) // len(prompts)
        shaped = _with_prompt if whole else _without_prompt
        return [
            [shaped(prompt, sample) for sample in samples[index * each : (index + 1) * each]]
            for index, prompt in enumerate(prompts)
        ]

    def _has_gaps(self, prompt: str | Messages) -> bool:
        return isinstance(prompt, str) and bool(GappedText.read(self.tokenizer, self.model.config, prompt).choices)

    def postprocess(self, samples: list[list[Any]]) -> list[list[dict[str, Any]]]:
        return [[{"generated_text": text} for text in of_prompt] for of_prompt in samples]


def _with_prompt(prompt: str | Messages, sample: str) -> str | Messages:
    if isinstance(prompt, str):
        return sample
    earlier = prompt[:-1] if prompt[-1]["role"] == "assistant" else prompt
    return [*earlier, {"role": "assistant", "content": sample}]


def _without_prompt(prompt: str | Messages, sample: str) -> str:
    return sample.removeprefix(prompt if isinstance(prompt, str) else begun_reply(prompt).rstrip())
