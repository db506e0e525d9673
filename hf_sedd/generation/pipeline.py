"""`transformers.pipeline` for SEDD: text in, text out."""

from collections.abc import Iterable, Mapping
from typing import Any

from torch.utils.data import Dataset
from transformers import Pipeline

from hf_sedd.diffusion.draws import seeded
from hf_sedd.generation.gaps import GappedText
from hub_audit.modeling.streaming import run_many


class SEDDPipeline(Pipeline):
    """Takes the options of `generate_text`, and answers in the shape of the stock text-generation pipeline.

    As there, `return_full_text=False` leaves the prompt out.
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

    def _forward(self, texts: list[str], return_full_text: bool | None = None, **options: Any) -> list[list[str]]:
        new_text_only = return_full_text is not None and not return_full_text
        if new_text_only and any(GappedText.read(self.tokenizer, self.model.config, text).sizes for text in texts):
            raise ValueError("return_full_text=False needs a prompt to leave out, and a text with gaps is not one.")
        samples = self.model.generate_text(texts, **options)
        each = len(samples) // len(texts)
        if new_text_only:
            samples = [sample.removeprefix(texts[index // each]) for index, sample in enumerate(samples)]
        return [samples[start : start + each] for start in range(0, len(samples), each)]

    def postprocess(self, samples: list[list[str]]) -> list[list[dict[str, str]]]:
        return [[{"generated_text": text} for text in of_prompt] for of_prompt in samples]
