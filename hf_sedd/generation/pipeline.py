"""`transformers.pipeline` for SEDD: text in, text out."""

from typing import Any

from transformers import Pipeline

from hf_sedd.diffusion.draws import seeded


class SEDDPipeline(Pipeline):
    """Takes the options of `generate_text`, and answers in the shape of the stock text-generation pipeline."""

    # The model brings the tokenizer that was audited with it.
    _load_tokenizer = _load_processor = _load_image_processor = _load_feature_extractor = False
    _load_video_processor = False

    def __init__(self, model: Any, **kwargs: Any) -> None:
        super().__init__(model, **kwargs | {"tokenizer": model.require_tokenizer()})

    def __call__(self, inputs: Any, *, batch_size: int | None = None, **kwargs: Any) -> Any:
        # Batches are formed here, because the stock collation needs a padding token and SEDD's tokenizers have none.
        texts = [inputs] if isinstance(inputs, str) else list(inputs)
        if not all(isinstance(text, str) for text in texts):
            raise ValueError("The pipeline takes a text or a list of texts.")
        size = batch_size or self._batch_size or 1
        options = self._forward_params | kwargs
        if options.get("seed") is not None and options.get("generator") is None:
            options["generator"] = seeded(options.pop("seed"))  # or every batch would repeat the first one's draws
        batches = (texts[start : start + size] for start in range(0, len(texts), size))
        results = [result for batch in batches for result in self.run_single(batch, {}, options, {})]
        return results[0] if isinstance(inputs, str) else results

    def _sanitize_parameters(self, **options: Any) -> tuple[dict[str, Any], dict[str, Any], dict[str, Any]]:
        return {}, options, {}

    def preprocess(self, texts: list[str]) -> list[str]:
        return texts

    def _forward(self, texts: list[str], **options: Any) -> list[list[str]]:
        samples = self.model.generate_text(texts, **options)
        each = len(samples) // len(texts)
        return [samples[start : start + each] for start in range(0, len(samples), each)]

    def postprocess(self, samples: list[list[str]]) -> list[list[dict[str, str]]]:
        return [[{"generated_text": text} for text in of_prompt] for of_prompt in samples]
