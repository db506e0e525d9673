"""`transformers.pipeline` for System One."""

from collections.abc import Iterable, Mapping, Sequence, Set
from typing import Any

from torch.utils.data import Dataset
from transformers import Pipeline

from hub_audit.modeling.streaming import run_many
from hub_audit.records.values import is_column, is_table

_REQUEST_KEYS = {"state", "questions", "media"}


class SystemOnePipeline(Pipeline):
    """Takes a state with `questions=`, or `{"state", "questions"}`, and `system_one`'s options.

    A list or a column of either gives a list of replies. A generator, a stream or a torch Dataset gives them on demand.
    """

    _load_tokenizer = _load_processor = _load_image_processor = _load_feature_extractor = False
    _load_video_processor = False

    def __call__(self, inputs: Any, *, batch_size: int | None = None, num_workers: Any = None, **options: Any) -> Any:
        def run_batch(batch: list[Any]) -> list[Any]:
            return self.run_single(batch, {}, self._forward_params | options, {})

        if is_table(inputs) and (self._forward_params | options).get("questions") is not None:
            raise ValueError(
                'The input is a whole table, which may hold the answers. Give a column, as in data["text"].'
            )
        if hasattr(inputs, "to_pylist"):  # Arrow's
            inputs = inputs.to_pylist()
        if _is_one_state(inputs):
            return run_batch([inputs])[0]
        if isinstance(inputs, Sequence) or is_column(inputs):
            return run_batch(list(inputs))  # the engine forms its own batches, by length
        stream = inputs if isinstance(inputs, Dataset) else iter(inputs)
        return run_many(stream, run_batch, batch_size or self._batch_size or 1)

    def _sanitize_parameters(self, **options: Any) -> tuple[dict[str, Any], dict[str, Any], dict[str, Any]]:
        return {}, options, {}

    def preprocess(self, inputs: list[Any]) -> list[Any]:
        return inputs

    def forward(self, inputs: list[Any], **options: Any) -> list[Any]:
        return self._forward(inputs, **options)  # the stock method would rebuild each state, looking for tensors

    def _forward(self, inputs: list[Any], questions: Any = None, media: Any = None, **options: Any) -> list[Any]:
        if questions is not None:
            return self.model.system_one_batch([(state, questions, media) for state in inputs], **options)
        if not all(isinstance(each, Mapping) and {"questions"} <= each.keys() <= _REQUEST_KEYS for each in inputs):
            raise ValueError('Pass questions=, or give each input as {"state": ..., "questions": ...}.')
        requests = [(each.get("state"), each["questions"], each.get("media", media)) for each in inputs]
        return self.model.system_one_batch(requests, **options)

    def postprocess(self, replies: list[Any]) -> list[Any]:
        return replies


def _is_one_state(inputs: Any) -> bool:
    if isinstance(inputs, str | bytes | Mapping | Set) or hasattr(inputs, "model_dump"):
        return True
    if hasattr(inputs, "dtype"):
        return not is_column(inputs)
    return not isinstance(inputs, Iterable | Dataset)
