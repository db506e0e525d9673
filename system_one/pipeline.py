"""`transformers.pipeline` for System One."""

from collections.abc import Iterable, Mapping, Sequence, Set
from typing import Any

from torch.utils.data import Dataset
from transformers import Pipeline

from hub_audit.common.records.values import is_column, is_table
from hub_audit.modeling.streaming import run_many

_REQUEST_KEYS = {"state", "questions", "media"}


def _is_request(given: Any) -> bool:
    return isinstance(given, Mapping) and bool(given) and given.keys() <= _REQUEST_KEYS


class SystemOnePipeline(Pipeline):
    """Takes a state with `questions=`, or `{"state", "questions"}`, and `system_one`'s options.

    A list or a column of either gives a list of replies. A generator, a stream or a torch Dataset gives them on demand.
    With no questions, it asks those that the model was calibrated on.
    """

    _load_tokenizer = _load_processor = _load_image_processor = _load_feature_extractor = False
    _load_video_processor = False

    def __call__(self, inputs: Any, *, batch_size: int | None = None, num_workers: Any = None, **options: Any) -> Any:
        def run_batch(batch: list[Any]) -> list[Any]:
            return self.run_single(batch, {}, self._forward_params | options, {})

        has_questions = (self._forward_params | options).get("questions") is not None
        if is_table(inputs) and (has_questions or "questions" not in getattr(inputs, "column_names", ())):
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
        given = [each if _is_request(each) else {"state": each} for each in inputs]
        is_misspelt = any(
            isinstance(each, Mapping) and "questions" in each and not _is_request(each) for each in inputs
        )
        if is_misspelt or not (all("questions" in each for each in given) or self.model.questions):
            raise ValueError('Pass questions=, or give each input as {"state": ..., "questions": ...}.')
        requests = [(each.get("state"), each.get("questions"), each.get("media", media)) for each in given]
        return self.model.system_one_batch(requests, **options)

    def postprocess(self, replies: list[Any]) -> list[Any]:
        return replies


def _is_one_state(inputs: Any) -> bool:
    if isinstance(inputs, str | bytes | Mapping | Set) or hasattr(inputs, "model_dump"):
        return True
    if hasattr(inputs, "dtype"):
        return not is_column(inputs)
    return not isinstance(inputs, Iterable | Dataset)
