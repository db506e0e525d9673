"""The graph that ends in answers. Its ending is traced from the code that answers in Python, for one text."""

import json
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np
import torch
from tokenizers import Tokenizer as PlainTokenizer
from torch import Tensor, nn

from hub_audit.exporting.joining import with_steps_around
from hub_audit.modeling.graphs import Graphs, Traced
from system_one.backends.answering import promise_for
from system_one.backends.encoder_graph import NETWORK
from system_one.backends.job import Job
from system_one.calibration import Calibration
from system_one.engine import SystemOne
from system_one.exporting.readable import Readable
from system_one.exporting.texts import SAMPLES, plain_inputs, plain_tokenizer, tokens_of
from system_one.questions.base import UNDECIDED, Answering, QuestionError, Reading
from system_one.questions.options import OptionQuestion, option_questions
from system_one.readings import corrected
from system_one.runtime.exported import ANSWERS_GRAPH, ANSWERS_SETUP, ANSWERS_TOKENIZER

TOLERANCE = 1e-4


@dataclass(frozen=True)
class _Asked:
    """One question, with the thresholds that its promise sets."""

    name: str
    question: OptionQuestion
    answer_from: float
    set_from: float | None

    @property
    def outputs(self) -> list[str]:
        parts = ["probabilities", "chosen", "abstained", *(() if self.set_from is None else ["prediction_set"])]
        return [f"{self.name}.{part}" for part in parts]


def answering_files(engine: SystemOne, questions: Any) -> dict[str, bytes]:
    """The files that serve these questions with onnxruntime and tokenizers alone. `engine` is an export's."""
    graphs, tokenizer = engine.backend.graphs, plain_tokenizer(engine, questions)
    assert graphs is not None
    ending = _Ending(engine, questions, tokenizer)
    inputs = {name: torch.from_numpy(each) for name, each in plain_inputs(engine, tokenizer, SAMPLES[0]).items()}
    axes = {name: {0: name} for name in inputs}
    start = _Start(engine.backend.tokenizer.context, graphs.input_names(NETWORK))
    (outputs,) = graphs(NETWORK, **dict(zip(start.outputs, start(inputs["tokens"]), strict=True)))
    with torch.no_grad():
        ending(outputs, **inputs)  # what it keeps from a first use must be real, and not the trace's stand-ins

    graph = with_steps_around(
        graphs.files[NETWORK],
        Traced(start, {"tokens": inputs["tokens"]}, axes, start.outputs),
        Traced(ending, {"outputs": outputs, **inputs}, axes, [name for each in ending.asked for name in each.outputs]),
        failure=f"The text is longer than the model's context of {start.context} tokens",
    )
    _require_same_answers(graph, graphs, ending, tokenizer)
    options = {each.name: each.question.option_labels for each in ending.asked}
    setup = {"prefix": engine.settings.text_prefix, "options": options}
    return {
        ANSWERS_GRAPH: graph,
        ANSWERS_TOKENIZER: tokenizer.to_str().encode(),
        ANSWERS_SETUP: json.dumps(setup, indent=2).encode() + b"\n",
    }


class _Start(nn.Module):
    """From one text's tokens to the network's inputs. It fails past the context."""

    def __init__(self, context: int | None, outputs: list[str]) -> None:
        super().__init__()
        self.context, self.outputs = context, outputs
        self.allowed_lengths = torch.zeros((context or 0) + 1, dtype=torch.uint8)

    def forward(self, tokens: Tensor) -> tuple[Tensor, ...]:
        if self.context:
            length = torch.ones_like(tokens).sum(0, keepdim=True)
            tokens = tokens + self.allowed_lengths.index_select(0, length)
        inputs = {"input_ids": tokens[None], "token_type_ids": torch.zeros_like(tokens)[None]}
        return tuple(inputs[name] for name in self.outputs)


class _Ending(nn.Module):
    def __init__(self, engine: SystemOne, questions: Any, tokenizer: PlainTokenizer) -> None:
        super().__init__()
        self.engine, self.questions = engine, questions
        job = engine.prepare(SAMPLES[0], questions)
        self.answering = Answering(job.state, engine.calibration, engine.settings, dtype=engine.backend.dtype)
        self.asked = [self._asked(name, each, job) for name, each in option_questions(job.as_given).items()]
        proven = [engine.calibration.legible.get(each.question.fingerprint, ()) for each in self.asked]
        rows = [tokens_of(engine, tokenizer, text) for text in SAMPLES]
        self.readable = Readable(engine.backend.tokenizer, rows, proven)

    def forward(self, outputs: Tensor, tokens: Tensor, characters: Tensor) -> tuple[Tensor, ...]:
        job = self.engine.prepare(SAMPLES[0], self.questions)
        job.inputs[0].receive(outputs[0])
        job.advance()
        readable, corrections, answers = self.readable(tokens, characters), self.engine.backend.corrections, []
        for place, asked in enumerate(self.asked):
            read, raw = job.questions[asked.name], job.readings[asked.name]
            reading = corrected(read, raw, corrections, self.engine.calibration, blank=False, empty=False)
            answers += self._answer(asked, reading, readable[place])
        return tuple(answers)

    def _asked(self, name: str, question: OptionQuestion, job: Job) -> _Asked:
        promise = promise_for(question, self.answering, job)
        answer_from = torch.inf if self.engine.calibration.abstains else 0.0
        if promise and promise.max_error is not None and promise.answer_from is not None:
            answer_from = promise.answer_from
        return _Asked(name, question, answer_from, promise.set_from if promise else None)

    def _answer(self, asked: _Asked, reading: Reading, is_readable: Tensor) -> list[Tensor]:
        """Its `outputs`. About a text that is not read, nothing is chosen and all options are alike."""
        question = asked.question
        if question.each_option_apart:
            probabilities, even = _each_option(reading, self.engine.calibration), UNDECIDED
            chosen, sureness = probabilities >= 0.5, torch.maximum(probabilities, 1 - probabilities).amin(0)
        else:
            probabilities, even = question.probabilities(reading, self.answering), 1 / len(question.options)
            best = (probabilities.cumsum(0) < 0.5).long().sum() if question.has_mean else probabilities.argmax()
            places = torch.arange(len(probabilities))
            sureness = (probabilities * (places == best)).sum()
            chosen = (places == best) & (places < len(question.without_none().options))
        is_unsure = sureness < (torch.inf if reading.is_guess else asked.answer_from)
        answer = [torch.where(is_readable, probabilities.float(), even), chosen & is_readable, is_unsure | ~is_readable]
        if asked.set_from is not None:
            answer.append((probabilities >= asked.set_from) | ~is_readable)
        return answer


def _each_option(reading: Reading, calibration: Calibration) -> Tensor:
    """The probability that each option holds. `Calibration.through` is written here as a sum of ramps."""
    slots = torch.stack(reading.log_probs)
    if reading.temperature:
        return (slots / reading.temperature).softmax(1)[:, 1]
    raw = slots[:, 1].exp()
    if "multiple" not in calibration.tables:
        return raw
    raws, calibrated = zip(*calibration.tables["multiple"], strict=True)
    widths, rises = torch.tensor(np.diff(raws)), torch.tensor(np.diff(calibrated))
    climbed = ((raw[:, None] - torch.tensor(raws[:-1], dtype=torch.float64)) / widths).clamp(0, 1)
    return calibrated[0] + (climbed * rises).sum(1)


def _require_same_answers(graph: bytes, graphs: Graphs, ending: _Ending, tokenizer: PlainTokenizer) -> None:
    """A type of question may answer in a way of its own, which the ending knows nothing of."""
    runner = Graphs.of({"answers": graph}, graphs.state_dict(), graphs.quantize)
    names = [name for each in ending.asked for name in each.outputs]
    for text in SAMPLES:
        found = dict(zip(names, runner.run("answers", plain_inputs(ending.engine, tokenizer, text)), strict=True))
        expected = ending.engine.system_one(text, ending.questions)["answers"]
        for asked in ending.asked:
            if not _agrees(asked, found, dict(expected[asked.name])):
                raise QuestionError(asked.name, "a graph would not answer it as Python does. Export without it")


def _agrees(asked: _Asked, found: Mapping[str, np.ndarray], answer: dict[str, Any]) -> bool:
    expected = asked.question.in_order(answer)
    probabilities, abstained = found[f"{asked.name}.probabilities"], found[f"{asked.name}.abstained"]
    return np.allclose(probabilities, expected, atol=TOLERANCE) and abstained == answer.get("abstained", False)
