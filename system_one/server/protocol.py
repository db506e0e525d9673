"""Between the protocol's requests and answers and the engine's."""

import json
import re
from base64 import b64decode
from collections.abc import Callable, Mapping
from dataclasses import dataclass, replace
from typing import Any

from pydantic import ValidationError

from system_one.prompting.media_kinds import MAX_ITEMS
from system_one.prompting.states import as_text
from system_one.questions.base import AnswerDict, Question, Reading
from system_one.questions.registry import SPOKEN, parse_questions
from system_one.server.limits import Limits, Refusal
from system_one.server.schema import Asset, SystemOneRequest
from system_one.settings import Settings

CHARACTERS_PER_TOKEN = 16  # far above any real text's, so that a huge request is refused without tokenising it
EXTENSIONS = ("abstained", "prediction_set", "window")
NOUNS = {"image": "picture", "audio": "sound", "video": "video"}


@dataclass(frozen=True)
class Call:
    state: Any
    questions: dict[str, Question]
    media: list[dict[str, Any]]
    abstain_below: float | None = None
    windows: bool | None = None
    calibrated: bool = True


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
    sounds = {name for name, item in items.items() if item["type"] == "audio"}
    heard = {
        name: said for name in asked if isinstance(said := asked[name].get("instructions"), str) and said in sounds
    }
    shown = sorted(items.keys() - heard.values(), key=lambda name: (name not in text, text.find(name), name))
    reword = _rewording({name: f"{NOUNS[items[name]['type']]} {number}" for number, name in enumerate(shown, 1)})
    questions = {}
    for name, fields in asked.items():
        question = _question(name, fields | ({"instructions": SPOKEN} if name in heard else {}), reword)
        questions[name] = replace(question, spoken=items[heard[name]]) if name in heard else question
    state = None if [request.state] == shown else reword(request.state)
    media = [items[name] for name in shown]
    return Call(state, questions, media, request.x_abstain_below, request.x_windows, request.x_calibrated)


def _item(name: str, asset: Asset, parts: Mapping[str, bytes]) -> dict[str, Any]:
    try:
        if not name.strip():
            raise ValueError("its placeholder is empty")
        if asset.part is None and asset.data_base64 is None:
            raise ValueError("it needs 'part' or 'data_base64', since paths and URLs are never read")
        if asset.part is not None and asset.part not in parts:
            raise ValueError(f"the body has no part named {asset.part!r}")
        data = (
            b64decode("".join(str(asset.data_base64).split()), validate=True)
            if asset.part is None
            else parts[asset.part]
        )
    except ValueError as error:
        raise Refusal.invalid(f"The asset cannot be used: {error}.", "assets", name) from None
    return {"type": asset.type or "image", "bytes": data}


def _rewording(words: Mapping[str, str]) -> Callable[[Any], Any]:
    """Placeholders are often random, and must not move the answer."""
    pattern = re.compile("|".join(map(re.escape, sorted(words, key=len, reverse=True))))

    def reword(value: Any) -> Any:
        if isinstance(value, dict):
            return {key: reword(inner) for key, inner in value.items()}
        if isinstance(value, list):
            return [reword(inner) for inner in value]
        return pattern.sub(lambda match: words[match[0]], value) if words and isinstance(value, str) else value

    return reword


def _question(name: str, fields: dict[str, Any], reword: Callable[[Any], Any]) -> Question:
    worded = fields | {key: reword(fields[key]) for key in fields.keys() & {"instructions", "criteria"}}
    # As text: the engine would take an object that looks like an audio item for a file to open.
    if isinstance(worded.get("instructions"), dict):
        worded["instructions"] = json.dumps(worded["instructions"], ensure_ascii=False)
    return parse_questions({name: worded})[name].reporting(fields)


def wire_answer(question: Question, answer: AnswerDict, reading: Reading, settings: Settings) -> AnswerDict:
    """The types that the protocol knows get its fields and its confidence. The others go as they are."""
    worded = question.in_protocol({key: answer[key] for key in answer if key not in EXTENSIONS}, reading, settings)
    if worded is None:
        return answer
    return worded | {f"x_{key}": answer[key] for key in EXTENSIONS if key in answer}
