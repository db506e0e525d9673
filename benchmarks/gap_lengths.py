"""How often a gap restores the words that were taken from a sentence, by what it is told of their length.

python -m benchmarks.gap_lengths DATA
"""

import random
import time
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import combinations
from pathlib import Path
from statistics import mean, pstdev
from typing import Annotated, Any

import typer

from benchmarks.data import banking
from hf_sedd.wrapping import wrapped

LENGTHS = (1, 2, 3, 4)
WORDS = range(7, 14)
BATCH = 20


@dataclass(frozen=True)
class Cut:
    before: str
    words: str
    after: str
    tokens: int

    def with_gap(self, size: object) -> str:
        return f"{self.before} <mask:{size}> {self.after}"

    @property
    def whole(self) -> str:
        return f"{self.before} {self.words} {self.after}"


def cuts(data: Path, split: str, tokenizer: Any, count: int) -> list[Cut]:
    """Whole words from inside a sentence, of each length in turn."""
    draw, found = random.Random(0), list[Cut]()
    sentences = sorted({" ".join(row["state"].split()) for row in banking(data, split)})
    draw.shuffle(sentences)
    for words in (sentence.split() for sentence in sentences):
        if len(found) < count and len(words) in WORDS:
            length = LENGTHS[len(found) % len(LENGTHS)]
            fitting = [cut for cut in _every_cut(words, tokenizer) if cut.tokens == length]
            found += draw.sample(fitting, min(1, len(fitting)))
    return sorted(found, key=lambda cut: len(cut.whole))


def _every_cut(words: list[str], tokenizer: Any) -> Iterator[Cut]:
    for start, end in combinations(range(1, len(words)), 2):
        before, taken, after = (" ".join(part) for part in (words[:start], words[start:end], words[end:]))
        yield Cut(before, taken, after, len(tokenizer.tokenize(f" {taken}")))


def main(
    data: Path,
    masked_lm: str = "answerdotai/ModernBERT-base",
    split: str = "test",
    sentences: int = 300,
    unknown: Annotated[list[str] | None, typer.Option(help="What follows <mask: in a gap. By default ?")] = None,
) -> None:
    model = wrapped(masked_lm, dtype="float32")
    cases = cuts(data, split, model.tokenizer, sentences)

    def restored(size: object) -> list[bool]:
        started, texts = time.process_time(), []
        for start in range(0, len(cases), BATCH):
            texts += model.generate_text([cut.with_gap(size) for cut in cases[start : start + BATCH]], do_sample=False)
        right = [text == cut.whole for text, cut in zip(texts, cases, strict=True)]
        report(f"<mask:{size}>", right, f", {(time.process_time() - started) / len(cases):.2f} s a sentence")
        return right

    def report(name: str, right: list[bool], remark: str = "") -> None:
        error = pstdev(right) / len(right) ** 0.5
        print(f"{name:16} {sum(right):3} of {len(right)}, {mean(right):.1%} ± {error:.1%}{remark}", flush=True)

    fixed = {length: restored(length) for length in LENGTHS}
    report("The true length", [fixed[cut.tokens][index] for index, cut in enumerate(cases)])
    for size in unknown or ["?"]:
        restored(size)


if __name__ == "__main__":
    typer.run(main)
