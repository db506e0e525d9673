"""The System One API's requests and answers, which the server and `pipeline("decision")` both speak."""

import json
import re
from base64 import b64decode
from collections.abc import Callable, Mapping
from dataclasses import dataclass, replace
from typing import Any

from system_one.questions.base import AnswerDict, Question, Reading
from system_one.questions.registry import SPOKEN, parse_questions
from system_one.settings import Settings

EXTENSIONS = ("abstained", "cannot_read", "none", "prediction_set", "window")
NOUNS = {"image": "picture", "audio": "sound", "video": "video"}


@dataclass(frozen=True)
class Call:
    """A request as the engine takes it."""

    state: Any
    questions: dict[str, Question]
    media: list[dict[str, Any]]
    abstain_below: float | None = None
    windows: bool | None = None
    calibrated: bool = True
    locale: str | None = None


def asset_bytes(data_base64: str) -> bytes:
    return b64decode("".join(data_base64.split()), validate=True)


def call_with_assets(state: Any, asked: Mapping[str, Mapping[str, Any]], items: Mapping[str, dict[str, Any]]) -> Call:
    """`items` are media items, by the placeholder that stands for each in the state or the questions."""
    heard = {}
    for name, fields in asked.items():
        said = fields.get("instructions")
        if isinstance(said, str) and said in items and items[said]["type"] == "audio":
            heard[name] = said
    text = json.dumps([state, asked], ensure_ascii=False, default=str) if items else ""
    shown = sorted(items.keys() - heard.values(), key=lambda name: (name not in text, text.find(name), name))
    reword = _rewording({name: f"{NOUNS[items[name]['type']]} {number}" for number, name in enumerate(shown, 1)})
    questions = {}
    for name, fields in asked.items():
        if name in heard:
            question = _question(name, {**fields, "instructions": SPOKEN}, reword)
            questions[name] = replace(question, spoken=items[heard[name]])
        else:
            questions[name] = _question(name, dict(fields), reword)
    is_only_an_asset = isinstance(state, str) and [state] == shown
    return Call(None if is_only_an_asset else reword(state), questions, [items[name] for name in shown])


def _rewording(words: Mapping[str, str]) -> Callable[[Any], Any]:
    """Placeholders are often random, and must not move the answer."""
    if not words:
        return lambda value: value
    pattern = re.compile("|".join(map(re.escape, sorted(words, key=len, reverse=True))))

    def reword(value: Any) -> Any:
        if isinstance(value, dict):
            return {key: reword(inner) for key, inner in value.items()}
        if isinstance(value, list):
            return [reword(inner) for inner in value]
        return pattern.sub(lambda match: words[match[0]], value) if isinstance(value, str) else value

    return reword


def _question(name: str, fields: dict[str, Any], reword: Callable[[Any], Any]) -> Question:
    worded = fields | {key: reword(fields[key]) for key in fields.keys() & {"instructions", "criteria"}}
    instructions = worded.get("instructions")
    if isinstance(instructions, Mapping) and instructions.get("type") == "audio":
        # As text: the engine would take it for a file to open.
        worded["instructions"] = json.dumps(instructions, ensure_ascii=False)
    return parse_questions({name: worded})[name].reporting(fields)


def wire_answers(
    questions: Mapping[str, Question],
    answers: Mapping[str, AnswerDict],
    readings: Mapping[str, Reading],
    settings: Settings,
) -> dict[str, AnswerDict]:
    """The types that the protocol knows get its fields and its confidence. The others go as they are."""
    wired = dict(answers)
    for name, answer in answers.items():
        known = {key: answer[key] for key in answer if key not in EXTENSIONS}
        worded = questions[name].in_protocol(known, readings[name], settings)
        if worded is not None:
            wired[name] = worded | {f"x_{key}": answer[key] for key in EXTENSIONS if key in answer}
    return wired
