"""How a program without this package turns a text into the inputs of the graph that ends in answers."""

import json
from typing import Any

import numpy as np
from tokenizers import Tokenizer, normalizers

from system_one.engine import SystemOne
from system_one.questions.base import QuestionError
from system_one.questions.options import option_questions

SAMPLES = ("I was charged twice for my order.", "Where is my card?", "Thank you, it came on 3 May")


def plain_tokenizer(engine: SystemOne, questions: Any) -> Tokenizer:
    """One that neither cuts nor pads, and reads a special token in a text as text, with no options to set.

    Raises:
        ValueError: If the questions are not all answered from one reading of the text alone.
    """
    engine.check(questions)
    jobs = [engine.prepare(text, questions) for text in SAMPLES]
    for name in jobs[0].questions.keys() - option_questions(jobs[0].questions).keys():
        raise QuestionError(name, "only a question with options can be part of a graph. Export without -q")

    fields = json.loads(engine.backend.tokenizer.stock.backend_tokenizer.to_str())
    ordinary = [token for token in fields["added_tokens"] if not token["special"]]
    fields |= {"truncation": None, "padding": None, "added_tokens": ordinary}
    rows = [getattr(row, "tokens", None) for job in jobs for row in job.inputs]
    is_one_text = not any(any(getattr(row, "token_types", ())) for job in jobs for row in job.inputs)
    for post_processor in (fields["post_processor"], None):
        tokenizer = Tokenizer.from_str(json.dumps(fields | {"post_processor": post_processor}))
        if engine.settings.lower_case:
            tokenizer.normalizer = normalizers.Sequence(
                [normalizers.Lowercase(), *filter(None, [tokenizer.normalizer])]
            )
        keeps_ids = all(tokenizer.token_to_id(token["content"]) == token["id"] for token in ordinary)
        if is_one_text and keeps_ids and rows == [tokens_of(engine, tokenizer, text) for text in SAMPLES]:
            return tokenizer
    raise ValueError(
        f"This backbone is {engine.backend.description} that reads more than the text, such as each option or a chat "
        "template, so its graph cannot end in answers. Export without -q, and ask the questions in Python."
    )


def tokens_of(engine: SystemOne, tokenizer: Tokenizer, text: str) -> list[int]:
    return tokenizer.encode(engine.settings.text_prefix + text.strip()).ids


def plain_inputs(engine: SystemOne, tokenizer: Tokenizer, text: str) -> dict[str, np.ndarray]:
    """As the manual's snippet makes them."""
    columns = {"tokens": tokens_of(engine, tokenizer, text), "characters": list(map(ord, text))}
    return {name: np.array(values, np.int64) for name, values in columns.items()}
