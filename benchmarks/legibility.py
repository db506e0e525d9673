"""How often each backbone's vocabulary keeps it from answering, by language. No weights are loaded.

python -m benchmarks.legibility DATA
"""

import random
import re
import time
from pathlib import Path

import typer
from transformers import AutoTokenizer

from benchmarks.data import banking, vader
from system_one.backends.base import Backend
from system_one.backends.job import Job
from system_one.backends.legibility import Legibility
from system_one.prompting.states import State
from system_one.prompting.tokenizer import Tokenizer
from system_one.questions.registry import parse_questions

BACKBONES = [
    "google/flan-t5-base",
    "sentence-transformers/all-MiniLM-L6-v2",
    "HuggingFaceTB/SmolLM2-135M-Instruct",
    "sentence-transformers/paraphrase-multilingual-MiniLM-L12-v2",
]
ASIDES = ("王小明", "Иван Петров", "محمد عبد الله", "राहुल शर्मा", "😡", "•", "{", "₹500")
QUESTIONS = {"topic": {"type": "choice", "instructions": "What is it about?", "criteria": ["money", "music"]}}


def xsid(data: Path, language: str, split: str) -> list[str]:
    file = data / "xsid" / f"{language}.{'test' if split == 'test' else 'valid'}.conll"
    return re.findall(r"^# text = (.*)", file.read_text(encoding="utf-8"), re.MULTILINE)


def text_sets(data: Path, split: str) -> dict[str, list[str]]:
    draw, english = random.Random(0), xsid(data, "en", split)
    sets = {
        "banking77": [row["state"] for row in banking(data, split)],
        "VADER": [row["state"] for row in vader(data, split)],
        "en": english,
        "en with a name or symbol": [f"{text} {draw.choice(ASIDES)}" for text in english],
    }
    for language in ("zh", "ar", "tr", "it", "de"):
        sets[language] = xsid(data, language, split)
    for language in ("en", "tr", "it", "de"):
        sets[f"{language}, three at once"] = [" ".join(draw.choices(sets[language], k=3)) for _ in sets[language]]
    return sets


def main(data: Path, backbone: list[str] = BACKBONES, rows: int = 5000, split: str = "test") -> None:
    sets, questions = text_sets(data, split), parse_questions(QUESTIONS)
    for name in backbone:
        legibility = Legibility(Tokenizer(AutoTokenizer.from_pretrained(name)), Backend)
        print(name)
        for title, texts in sets.items():
            jobs, start = [Job(State(text), questions) for text in texts[:rows]], time.process_time()
            unanswered = sum(bool(legibility.gaps(job)) for job in jobs)
            microseconds = 1e6 * (time.process_time() - start) / len(jobs)
            print(f"  {title}: {unanswered} of {len(jobs)} get no answer, at {microseconds:.0f} µs a row")


if __name__ == "__main__":
    typer.run(main)
