"""From a request's body to a call, within the server's limits."""

from collections.abc import Mapping
from dataclasses import replace
from typing import Any

from pydantic import ValidationError

from system_one.prompting.media_kinds import MAX_ITEMS
from system_one.prompting.states import as_text
from system_one.questions.protocol import Call, asset_bytes, call_with_assets
from system_one.server.limits import Limits, Refusal
from system_one.server.schema import Asset, SystemOneRequest

CHARACTERS_PER_TOKEN = 16  # far above any real text's, so that a huge request is refused without tokenising it


def read_call(document: bytes, parts: Mapping[str, bytes], limits: Limits, stored: Mapping[str, Any]) -> Call:
    """`stored` are the questions for a request that has none."""
    try:
        request = SystemOneRequest.model_validate_json(document)
    except ValidationError as error:
        faults = error.errors()[:20]
        raise Refusal(422, [{"loc": ["body", *e["loc"]], "msg": e["msg"], "type": e["type"]} for e in faults]) from None
    asked = {name: question.model_dump(exclude_unset=True) for name, question in (request.questions or {}).items()}
    asked = asked or dict(stored)
    if not asked:
        raise Refusal(422, [{"loc": ["body", "questions"], "msg": "Field required", "type": "missing"}])
    if len(asked) > limits.questions:
        raise Refusal.invalid(f"A request takes at most {limits.questions} questions.", "questions")
    if len(request.assets or {}) > MAX_ITEMS:
        raise Refusal.invalid(f"A request takes at most {MAX_ITEMS} assets.", "assets")
    try:
        text = as_text([request.state, asked])  # in Python, NaN would be a missing value
    except ValueError as error:
        raise Refusal.invalid(f"The request {error}.") from None
    if len(text) > limits.tokens * CHARACTERS_PER_TOKEN:
        raise Refusal.invalid(f"The request has {len(text):,} characters, past the limit of {limits.tokens:,} tokens.")

    items = {name: _item(name, asset, parts) for name, asset in (request.assets or {}).items()}
    call = call_with_assets(request.state, asked, items)
    return replace(
        call,
        abstain_below=request.x_abstain_below,
        windows=request.x_windows,
        calibrated=request.x_calibrated,
        locale=request.x_locale,
    )


def _item(name: str, asset: Asset, parts: Mapping[str, bytes]) -> dict[str, Any]:
    try:
        if not name.strip():
            raise ValueError("its placeholder is empty")
        if asset.part is None and asset.data_base64 is None:
            raise ValueError("it needs 'part' or 'data_base64', since paths and URLs are never read")
        if asset.part is not None and asset.part not in parts:
            raise ValueError(f"the body has no part named {asset.part!r}")
        data = asset_bytes(str(asset.data_base64)) if asset.part is None else parts[asset.part]
    except ValueError as error:
        raise Refusal.invalid(f"The asset cannot be used: {error}.", "assets", name) from None
    return {"type": asset.type or "image", "bytes": data}
