"""`transformers.pipeline` for System One: its own task, and transformers' `decision`."""

import json
import os
import warnings
from collections.abc import Iterable, Mapping, Sequence, Set
from dataclasses import replace
from typing import Any

from torch.utils.data import Dataset
from transformers import Pipeline

from hub_audit.common.records.values import is_column, is_table
from hub_audit.modeling.streaming import run_many
from system_one.questions.protocol import NOUNS, Call, asset_bytes, call_with_assets, wire_answers
from system_one.questions.registry import WANTED

_REQUEST_KEYS = {"state", "questions", "media", "locale"}


def _is_request(given: Any) -> bool:
    return isinstance(given, Mapping) and bool(given) and given.keys() <= _REQUEST_KEYS


class SystemOnePipeline(Pipeline):
    """Takes a state with `questions=`, or `{"state", "questions"}`, and `system_one`'s options.

    A list or a column of either gives a list of replies. A generator, a stream or a torch Dataset gives them on demand.
    With no questions, it asks those that the model was calibrated on. A request may have its own `media` and `locale`.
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
        requests = [
            (each.get("state"), each.get("questions"), each.get("media", media), each.get("locale")) for each in given
        ]
        return self.model.system_one_batch(requests, **options)

    def postprocess(self, replies: list[Any]) -> list[Any]:
        return replies


class SystemOneDecisionPipeline(SystemOnePipeline):
    """Takes the requests of transformers' decision pipeline, and gives its replies: the answers, by name.

    A request is `{"state", "questions", "assets"}`, or its JSON. It may have the server's `x_abstain_below`,
    `x_windows`, `x_locale` and `x_calibrated`, which are also keywords without the `x_`. With `questions=`, each input
    is a state.
    """

    def _forward(  # type: ignore[override]
        self,
        inputs: list[Any],
        questions: Any = None,
        assets: Any = None,
        abstain_below: float | None = None,
        windows: bool | None = None,
        calibrated: bool = True,
        locale: str | None = None,
    ) -> list[Any]:
        defaults = {"assets": assets, "x_abstain_below": abstain_below, "x_windows": windows, "x_locale": locale}
        engine, prepared = self.model.engine, []
        for index, given in enumerate(inputs):
            try:
                request = _request(given) if questions is None else {"state": given, "questions": questions}
                call = _call(defaults | {"x_calibrated": calibrated} | request, engine)
                own = engine.answering(call.calibrated)
                job = own.prepare(call.state, call.questions, call.media, windows=call.windows, locale=call.locale)
                prepared.append((call, job))
            except ValueError as error:
                if len(inputs) == 1:
                    raise
                raise ValueError(f"Request {index}: {error}") from None
        engine.backend.read([job for _, job in prepared])
        replies = []
        for call, job in prepared:
            (reply,) = engine.answering(call.calibrated).decide([job], "mean", call.abstain_below)
            for warning in reply.get("warnings", ()):  # this reply has no place for them
                warnings.warn(warning, stacklevel=2)
            replies.append(wire_answers(job.as_given, reply["answers"], job.readings, engine.settings))
        return replies


def _request(given: Any) -> dict[str, Any]:
    wanted = 'A request is {"state": ..., "questions": ...}, or its JSON. To give a bare state, pass questions='
    try:
        request = json.loads(given) if isinstance(given, str) else given
    except ValueError as error:
        raise ValueError(f"{wanted}. This text is not JSON: {error}.") from None
    if not isinstance(request, Mapping) or "state" not in request:
        raise ValueError(f"{wanted}.")
    return dict(request)


def _call(request: Mapping[str, Any], engine: Any) -> Call:
    asked, assets = engine.given_or_stored(request.get("questions")), request["assets"] or {}
    if not isinstance(asked, Mapping) or not all(isinstance(fields, Mapping) for fields in asked.values()):
        raise ValueError(WANTED)
    if not isinstance(assets, Mapping):
        raise ValueError("'assets' must map each placeholder to its picture, sound or video.")
    items = {}
    for name, asset in assets.items():
        try:
            items[name] = _item(name, asset)
        except ValueError as error:
            raise ValueError(f"The asset {name!r} cannot be used: {error}.") from None
    call = call_with_assets(request["state"], asked, items)
    return replace(
        call,
        abstain_below=request["x_abstain_below"],
        windows=request["x_windows"],
        calibrated=request["x_calibrated"],
        locale=request["x_locale"],
    )


def _item(name: Any, asset: Any) -> dict[str, Any]:
    if not isinstance(name, str) or not name.strip():
        raise ValueError("its placeholder must be non-empty text")
    if isinstance(asset, Mapping):
        kind = asset.get("type") or "image"
        if kind not in list(NOUNS) or not isinstance(asset.get("data_base64"), str):
            raise ValueError(f"it needs 'data_base64', and its 'type' must be one of {', '.join(NOUNS)}")
        return {"type": kind, "bytes": asset_bytes(asset["data_base64"])}
    if isinstance(asset, str) and asset.startswith(("http://", "https://")):
        raise ValueError("URLs are never fetched. Give a path, a PIL image or 'data_base64'")
    return {"type": "image", "path" if isinstance(asset, str | os.PathLike) else "image": asset}


def _is_one_state(inputs: Any) -> bool:
    if isinstance(inputs, str | bytes | Mapping | Set) or hasattr(inputs, "model_dump"):
        return True
    if hasattr(inputs, "dtype"):
        return not is_column(inputs)
    return not isinstance(inputs, Iterable | Dataset)
