"""Plain things that real, pretrained models must get right, which no tiny model of the tests can show.

python -m benchmarks.pretrained

Exits with 1 if one is missed.
"""

import json
import shutil
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import torch
import typer
from huggingface_hub import snapshot_download

import hf_sedd
import hub_audit
import system_one
from playground.examples import ASKING
from system_one.wrapping.wrap import wrapped
from tests.hub_audit.libraries import PEFT, SENTENCES, TRANSFORMERS, adapter_outputs, flip_a_byte, save_adapter

CUSTOMERS = {
    "I am Omar Haddad. My flight cost $420 and you cancelled it. I am furious!": [True, "travel", "Omar Haddad", 420],
    "Thanks, the pizza was lovely and cost only $9. Best wishes, Jane Doe": [False, "food", "Jane Doe", 9],
}
QUESTIONS: dict[str, Any] = {
    "angry": {"type": "noul", "instructions": "Is the customer angry?"},
    "about": {"type": "choice", "instructions": "What is it about?", "criteria": {"food": None, "travel": None}},
    "name": {"type": "text", "instructions": "What is the customer's name?"},
    "cost": {"type": "number", "instructions": "How much did it cost?"},
}
GAPS = {
    "The capital of France is <mask>.": "The capital of France is Paris.",
    "She moved to <mask:2> City, in the United <mask>.": "She moved to New York City, in the United States.",
}


@dataclass(frozen=True)
class Check:
    name: str
    found: object
    expected: object = True


def chat_checks(backbone: str) -> Iterator[Check]:
    model = wrapped(backbone, dtype="float32")

    def ask(state: str, **question: Any) -> Any:
        return model.system_one(state, {"q": question})["answers"]["q"]

    def yes(**criteria: str) -> float:
        state = "My parcel has not been delivered."
        return ask(state, type="noul", instructions="Is it for this team?", criteria=criteria)["noul"]

    options = dict.fromkeys(["billing", "shipping", "password reset"])
    for state, topics in (("I forgot my password.", ["password reset"]), ("Lovely weather today.", [])):
        answer = ask(state, type="choice", multiple=True, instructions="What is it about?", criteria=options)
        yield Check(state, answer["choices"], topics)
    yield Check("Both criteria are heeded", yes(true="a late delivery", false="a forgotten password") > 0.8)
    yield Check("One criterion is heeded", yes(true="a late delivery") > 0.5 > yes(false="a late delivery"))

    state = next(iter(CUSTOMERS))
    together: Any = model.system_one(state, QUESTIONS)["answers"]
    gap = abs(together["angry"]["noul"] - ask(state, **QUESTIONS["angry"])["noul"])
    yield Check("A question is read among others as it is alone", gap <= 1e-3)


def seq2seq_checks(backbone: str, folder: Path) -> Iterator[Check]:
    system_one.wrap(backbone, folder)
    model: Any = system_one.load(folder)
    for state, expected in CUSTOMERS.items():
        angry, about, name, cost = model.system_one(state, QUESTIONS)["answers"].values()
        yield Check(state, [angry["noul"] > 0.5, about["choice"], name["text"], cost["number"]], expected)

    topics = {"type": "choice", "multiple": True, "criteria": ["billing", "shipping", "password reset"]}
    for state, chosen in {"You charged my card twice.": ["billing"], "Lovely weather today.": []}.items():
        answers = model.system_one(state, {"q": topics | {"instructions": "What is it about?"}})["answers"]
        yield Check(state, answers["q"]["choices"], chosen)

    complaint = ASKING["A complaint"]
    _, customer, amount = (entry.question for entry in complaint.entries)
    asked = {"name": {"type": "text", "instructions": customer}, "cost": {"type": "number", "instructions": amount}}
    name, cost = model.system_one(complaint.text, asked)["answers"].values()
    yield Check("The playground's complaint", [name["text"], cost["number"]], ["Maria Lopez", 49.9])


def choice_checks(backbone: str, encoder: str, prompted_encoder: str) -> Iterator[Check]:
    def ask(model: Any, state: str, instructions: str, criteria: list[str], **fields: Any) -> Any:
        question = {"type": "choice", "instructions": instructions, "criteria": criteria, **fields}
        return model.system_one(state, {"q": question})["answers"]["q"]

    model = wrapped(backbone, dtype="bfloat16")
    for state, currency in {"Total: 500. Thank you.": None, "Total: $500. Thank you.": "USD"}.items():
        answer = ask(model, state, "What is the currency?", ["EUR", "USD"], optional=True)
        yield Check(state, answer["choice"], currency)
    queues = ["billing", "shipping", "technical support", "sales"]
    for state, queue in {"Out of office: I am away until Monday.": None, "My parcel is late.": "shipping"}.items():
        yield Check(state, ask(model, state, "Which team should handle this?", queues, optional=True)["choice"], queue)

    urgent = "Our site is down, we are losing money every minute"
    answer = ask(wrapped(encoder), urgent, "How urgent is it?", ["low", "medium", "high"], type="score")
    yield Check("An encoder abstains on urgency", answer["abstained"] and answer["confidence"] < 0.4)
    yield Check("e5 is given its prompt", wrapped(prompted_encoder).engine.settings.text_prefix, "query: ")


def masked_lm_checks(masked_lm: str, folder: Path) -> Iterator[Check]:
    hf_sedd.wrap(masked_lm, folder, dtype="float32")
    texts = hf_sedd.load(folder).generate_text(list(GAPS), do_sample=False)
    for (prompt, expected), text in zip(GAPS.items(), texts, strict=True):
        yield Check(prompt, text, expected)


def downloaded(model: str) -> Path:
    if Path(model).is_dir():
        return Path(model)
    wanted = ["*.json", "*.txt", "model.safetensors", "README.md"]
    return Path(snapshot_download(model, allow_patterns=wanted, ignore_patterns=["onnx/*", "openvino/*"]))


def refused_files(folder: Path) -> list[str]:
    try:
        hub_audit.verified(folder)
    except hub_audit.ArtifactError as refusal:
        return [str(fault.file) for fault in refusal.faults]
    return []


def sealing_checks(library: Any, model: str, folder: Path) -> Iterator[Check]:
    original = downloaded(model)
    if library is PEFT:
        expected = adapter_outputs(save_adapter(folder, model), original)
    else:
        expected = library.outputs(shutil.copytree(original, folder))
    hub_audit.seal(folder)
    same = torch.equal(library.outputs(hub_audit.verified(folder)), expected)
    yield Check(f"{model}, sealed for {library.name}, gives the same outputs", same)

    unnoticed = []
    for name in json.loads((folder / "inference_metadata.json").read_bytes())["files"]:
        flip_a_byte(folder / name)
        if refused_files(folder) != [name]:
            unnoticed.append(name)
        flip_a_byte(folder / name)
    yield Check("  A changed byte in any of its files is refused", unnoticed, [])


def main(
    chat: str = "HuggingFaceTB/SmolLM2-135M-Instruct",
    seq2seq: str = "google/flan-t5-base",
    masked_lm: str = "answerdotai/ModernBERT-base",
    encoder: str = "sentence-transformers/all-MiniLM-L6-v2",
    language_model: str = "openai-community/gpt2",
    large_seq2seq: str = "google/flan-t5-large",
    prompted_encoder: str = "intfloat/e5-small-v2",
) -> None:
    met = []
    with TemporaryDirectory() as scratch:
        groups = [
            chat_checks(chat),
            seq2seq_checks(seq2seq, Path(scratch, "seq2seq")),
            choice_checks(large_seq2seq, encoder, prompted_encoder),
            masked_lm_checks(masked_lm, Path(scratch, "masked")),
            sealing_checks(SENTENCES, encoder, Path(scratch, "encoder")),
            sealing_checks(TRANSFORMERS, language_model, Path(scratch, "language-model")),
            sealing_checks(PEFT, chat, Path(scratch, "adapter")),
        ]
        for check in (check for group in groups for check in group):
            met.append(check.found == check.expected)
            verdict = "met" if met[-1] else f"MISSED: {check.found!r}, not {check.expected!r}"
            print(f"{check.name:80} {verdict}", flush=True)
    print(f"{sum(met)} of {len(met)} are met.")
    raise typer.Exit(not all(met))


if __name__ == "__main__":
    typer.run(main)
