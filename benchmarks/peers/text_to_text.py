"""A T5's int8 export beside CTranslate2's int8, on a yes/no question and on ten options.

python -m benchmarks.peers.text_to_text DATA
"""

import math
import tempfile
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from functools import partial
from itertools import count
from pathlib import Path
from statistics import mean
from typing import Annotated, Any

import ctranslate2
import typer
from ctranslate2.converters import TransformersConverter

import system_one
from benchmarks.data import banking, nlupp_sentences
from benchmarks.peers.timing import in_calls, processor, race, use_one_thread
from system_one import SystemOneModel
from system_one.wrapping.wrap import wrapped

CTRANSLATE2_BATCH = 512  # in tokens: its best of the powers of two from 256 to 2,048
REQUESTS_INFORMATION = {"type": "noul", "instructions": "is the intent to ask or request some information?"}
_STATE = "STATE"


@dataclass(frozen=True)
class Reply:
    answer: Any
    probability: float


Classify = Callable[[Sequence[str]], list[Reply]]


@dataclass(frozen=True)
class Task:
    question: dict[str, Any]
    replies: Mapping[str, Any]
    """The answer that each reply stands for."""
    texts: list[str]
    labels: list[Any]


def yes_or_no(data: Path, split: str, rows: int, sentences: int) -> Task:
    """A longer state is several sentences, and its answer is yes if that of any is."""
    examples = nlupp_sentences(data, split)
    groups = [examples[start : start + sentences] for start in range(0, len(examples), sentences)][:rows]
    texts = [" ".join(each["text"] for each in group) for group in groups]
    labels = [any("request_info" in each.get("intents", []) for each in group) for group in groups]
    return Task(REQUESTS_INFORMATION, {"yes": True, "no": False}, texts, labels)


def ten_options(data: Path, split: str, rows: int) -> Task:
    examples = banking(data, split, 10)[:rows]
    question = examples[0]["questions"]["q"]
    replies = {name.replace("_", " "): name for name in question["criteria"]}
    return Task(question, replies, [row["state"] for row in examples], [row["labels"]["q"] for row in examples])


def with_predict(model: SystemOneModel, task: Task) -> Classify:
    def classify(texts: Sequence[str]) -> list[Reply]:
        rows = system_one.predict(model, texts, {"q": task.question}, progress=False)
        return [Reply(row["q.answer"], row["q.probability"]) for row in rows]

    return classify


def with_ctranslate2(folder: Path, compute_type: str, model: SystemOneModel, task: Task, scores: bool) -> Classify:
    """On our prompts, in batches that it sorts by length. It decodes greedily, and only until the replies differ.

    `scores` gives its replies their probabilities, which takes it longer.
    """
    translator = ctranslate2.Translator(str(folder), compute_type=compute_type, inter_threads=1, intra_threads=1)
    prompt, tokenizer = model.engine.render(_STATE, task.question), model.tokenizer.backend_tokenizer
    spelled = {tuple(tokenizer.encode(reply).tokens): answer for reply, answer in task.replies.items()}
    length = next(length for length in count(1) if len({tokens[:length] for tokens in spelled}) == len(spelled))
    answers = {tokens[:length]: answer for tokens, answer in spelled.items()}
    greedy = {"beam_size": 1, "max_decoding_length": length, "return_end_token": True}
    if scores:
        greedy |= {"return_scores": True, "length_penalty": 0}

    def classify(texts: Sequence[str]) -> list[Reply]:
        prompts = tokenizer.encode_batch([prompt.replace(_STATE, text) for text in texts], add_special_tokens=False)
        results = translator.translate_batch(
            [each.tokens for each in prompts], max_batch_size=CTRANSLATE2_BATCH, batch_type="tokens", **greedy
        )
        return [
            Reply(answers.get(tuple(result.hypotheses[0])), math.exp(result.scores[0]) if scores else math.nan)
            for result in results
        ]

    return classify


def rounding_error(rounded: Sequence[Reply], exact: Sequence[Reply]) -> str:
    """A greedy decoder gives the probability of its own reply alone, so that is compared where it has not flipped."""
    pairs = zip(rounded, exact, strict=True)
    errors = [abs(near.probability - true.probability) for near, true in pairs if near.answer == true.answer]
    return f"flips {len(exact) - len(errors)}, mean error in probability {mean(errors or [math.nan]):.4f}"


def main(
    data: Path,
    backbone: str = "google/flan-t5-base",
    rows: Annotated[
        int, typer.Option(help="Of yes/no. Ten options get half as many, and long states an eighth.")
    ] = 384,
    rounds: int = 3,
) -> None:
    use_one_thread()
    tasks = {
        "yes/no": yes_or_no(data, "test", rows, sentences=1),
        "ten options": ten_options(data, "test", max(rows // 2, 1)),
        "yes/no on long states": yes_or_no(data, "test", max(rows // 8, 1), sentences=12),
    }
    print(f"{backbone}, on one thread of {processor()}")
    with tempfile.TemporaryDirectory() as folder:
        theirs = Path(folder, "theirs")
        TransformersConverter(backbone).convert(str(theirs))
        model = wrapped(backbone, dtype="float32")
        exported = system_one.export(model, Path(folder, "ours"), quantize="int8").model
        for name, task in tasks.items():
            tokens = mean(model.engine.tokens(text, {"q": task.question}) for text in task.texts)
            print(f"{name}: {len(task.texts)} rows of {tokens:.0f} tokens", flush=True)
            exact = {
                "ours": with_predict(model, task)(task.texts),
                "CTranslate2": with_ctranslate2(theirs, "float32", model, task, scores=True)(task.texts),
            }
            rounded = {
                "ours": with_predict(exported, task),
                "CTranslate2": with_ctranslate2(theirs, "int8", model, task, scores=False),
            }
            timed = race({who: partial(classify, task.texts) for who, classify in rounded.items()}, rounds)
            scored = {
                "ours": timed["ours"].answers,
                "CTranslate2": with_ctranslate2(theirs, "int8", model, task, scores=True)(task.texts),
            }
            for who, replies in scored.items():
                accuracy = mean(reply.answer == label for reply, label in zip(replies, task.labels, strict=True))
                speed, error = timed[who].rows_a_second, rounding_error(replies, exact[who])
                print(f"  {who:12} {speed:6.1f} rows a second, accuracy {accuracy:.3f}, {error}")
            few = task.texts[: max(len(task.texts) // 8, 1)]
            singly = race({who: partial(in_calls, classify, few, 1) for who, classify in rounded.items()}, rounds)
            together, alone = (each["ours"].times_as_fast_as(each["CTranslate2"]) for each in (timed, singly))
            print(f"  ours is {together:.2f} times as fast, and {alone:.2f} with one row a call", flush=True)


if __name__ == "__main__":
    typer.run(main)
