"""Rows that are copies of each other. One teaches a fit the answer to the next, so no split may part them."""

import hashlib
import json
import os
import random
from collections.abc import Iterable, Mapping
from dataclasses import replace
from pathlib import Path
from typing import Any

from hub_audit.artifact.hashing import sha256_file
from hub_audit.common.records.data_file import column_name
from system_one.data.labels import Example
from system_one.prompting.states import as_text
from system_one.questions.options import with_options
from system_one.questions.stored import folded


def row_key(example: Example) -> str:
    """The same for rows whose states and media differ at most in case, spacing, final punctuation and key order."""
    state = _plain(example.state)
    if state or example.media:
        return _key(state, [_media_digest(item) for item in example.media])
    # With no state, a row is about its questions.
    return _key(sorted([each.fingerprint, _media_digest(each.spoken)] for each in example.questions.values()), [])


def example_keys(examples: Iterable[Example]) -> set[str]:
    """The keys of the states that the rows' questions carry as `examples`."""
    questions = {question for example in examples for question in example.questions.values()}
    shown = (each for question in with_options(questions) for each in question.examples)
    return {_key(_plain(json.loads(each.state)), []) for each in shown}


def copies(examples: Iterable[Example]) -> dict[str, list[Example]]:
    """The rows by their key, in the order in which they come."""
    groups: dict[str, list[Example]] = {}
    for example in examples:
        groups.setdefault(row_key(example), []).append(example)
    return groups


def distinct(examples: Iterable[Example]) -> dict[str, list[Example]]:
    """The rows by their key, with each question asked once of each. Their order is random, and not the file's.

    Where the copies' labels disagree, one is drawn, so that each is as likely as it is common.
    """
    return {key: _each_question_once(group, key) for key, group in sorted(copies(examples).items())}


def _each_question_once(group: list[Example], key: str) -> list[Example]:
    drawn = random.Random(key).sample(group, len(group))
    chosen: dict[Any, Example] = {}
    for example in drawn:
        for name in example.labels:
            chosen.setdefault(_asked(example, name), example)
    for example in drawn:
        for name in example.questions:
            chosen.setdefault(_asked(example, name), example)
    kept = []
    for example in {id(each): each for each in chosen.values()}.values():
        questions = {name: each for name, each in example.questions.items() if chosen[_asked(example, name)] is example}
        labels = {name: label for name, label in example.labels.items() if name in questions}
        kept.append(replace(example, questions=questions, labels=labels))
    return kept


def _asked(example: Example, name: str) -> Any:
    return example.questions[name], _media_digest(example.questions[name].spoken)


def _key(state: Any, media: list[str]) -> str:
    return hashlib.sha256(json.dumps([state, media], sort_keys=True).encode()).hexdigest()


def _plain(state: Any) -> Any:
    if isinstance(state, Mapping):
        return {column_name(str(key)): _plain(value) for key, value in state.items()}
    if isinstance(state, list | tuple):
        return [_plain(value) for value in state]
    if state is None:
        return ""
    text = as_text(state)
    return folded(text) or text.strip()


def _media_digest(item: Any) -> str:
    """Of its content, so that a file's name does not matter."""
    if item is None:
        return ""
    if isinstance(item, Mapping) and "path" in item:
        return sha256_file(Path(os.fspath(item["path"])).expanduser())
    if isinstance(item, Mapping):
        return "".join(_media_digest(item[name]) for name in sorted(item) if name != "type")
    if isinstance(item, list | tuple):
        return hashlib.sha256("".join(map(_media_digest, item)).encode()).hexdigest()
    if hasattr(item, "numpy"):
        item = item.numpy(force=True)
    if hasattr(item, "tobytes"):  # a picture or an array
        item = item.tobytes()
    return hashlib.sha256(item if isinstance(item, bytes) else repr(item).encode()).hexdigest()
