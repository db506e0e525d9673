"""A small Llava trained from random weights to find drawn shapes, and judged on pictures that it has not seen.

python -m benchmarks.boxes
"""

import random
import time
from dataclasses import astuple
from itertools import product
from pathlib import Path
from string import ascii_uppercase
from tempfile import TemporaryDirectory
from typing import Any

import torch
import transformers
import typer
from PIL import Image, ImageDraw
from tokenizers import ByteLevelBPETokenizer

from benchmarks.data import Row, as_file
from hub_audit.modeling.output import save_artifact
from system_one import SystemOneModel
from system_one.questions.boxes import EDGES, edges_of, overlap
from system_one.training.recipe import Recipe
from system_one.training.run import TrainingJob, train
from system_one.wording import Wording

SIDE, PATCH = 48, 8
SHAPES = {"square": "red", "circle": "green"}
QUESTIONS: dict[str, dict[str, Any]] = {
    "square": {"type": "box", "instructions": "Where is the square?"},
    "circle": {"type": "boxes", "instructions": "Where are the circles?", "max": 4},
}
TEMPLATE = (
    "{% for message in messages %}<start>{% for part in message.content %}"
    "{{ part.text if part.type == 'text' else '<image>' }}{% endfor %}<end>{% endfor %}"
    "{% if add_generation_prompt %}<start>{% endif %}"
)


def small_llava() -> SystemOneModel:
    words = [text for text in astuple(Wording()) if isinstance(text, str)]
    words += [f" {edge}:" for edge in EDGES] + [asked["instructions"] for asked in QUESTIONS.values()]
    words += map("".join, product(ascii_uppercase[:5], ascii_uppercase))  # the codes of the edges' bins
    vocabulary = ByteLevelBPETokenizer()
    vocabulary.train_from_iterator(words, min_frequency=1, show_progress=False, special_tokens=["<start>", "<end>"])
    tokenizer = transformers.PreTrainedTokenizerFast(
        tokenizer_object=vocabulary, eos_token="<end>", extra_special_tokens={"image_token": "<image>"}
    )
    tokenizer.chat_template = TEMPLATE
    pictures = transformers.CLIPImageProcessorPil(size={"height": SIDE, "width": SIDE}, do_center_crop=False)
    processor = transformers.LlavaProcessor(pictures, tokenizer, PATCH, "default", TEMPLATE, "<image>", 1)
    sizes = {"hidden_size": 64, "intermediate_size": 192, "num_attention_heads": 4}
    config = transformers.LlavaConfig(
        vision_config=sizes | {"num_hidden_layers": 2, "image_size": SIDE, "patch_size": PATCH},
        text_config=sizes | {"model_type": "llama", "num_hidden_layers": 3, "vocab_size": len(tokenizer)},
        image_token_index=tokenizer.image_token_id,
        vision_feature_layer=-1,
    )
    torch.manual_seed(0)
    return SystemOneModel.from_backbone(transformers.LlavaForConditionalGeneration(config), processor, codes=2)


def drawn_row(path: Path, seed: int) -> Row:
    """A square in three pictures of four, and up to three circles. No two shapes overlap."""
    draw, picture = random.Random(seed), Image.new("RGB", (SIDE, SIDE), "white")
    shapes = ["square"] * (draw.random() < 0.75) + ["circle"] * draw.randint(0, 3)
    placed: list[list[int]] = []
    while len(placed) < len(shapes):
        size = draw.randint(10, 18)
        top, left = draw.randint(0, SIDE - size), draw.randint(0, SIDE - size)
        box = [top, top + size, left, left + size]
        placed = [] if any(overlap(torch.tensor(other), box) for other in placed) else [*placed, box]
    found: dict[str, list[Any]] = {shape: [] for shape in SHAPES}
    pen = ImageDraw.Draw(picture)
    for shape, (top, bottom, left, right) in zip(shapes, placed, strict=True):
        (pen.rectangle if shape == "square" else pen.ellipse)((left, top, right - 1, bottom - 1), SHAPES[shape])
        found[shape].append({edge: at / SIDE for edge, at in zip(EDGES, (top, bottom, left, right), strict=True)})
    picture.save(path)
    labels = {"square": next(iter(found["square"]), None), "circle": found["circle"]}
    return {"media": str(path), "questions": QUESTIONS, "labels": labels}


def is_hit(answers: list[Any], label: dict[str, float]) -> bool:
    return any(box and overlap(torch.tensor(edges_of(box)), edges_of(label)) >= 0.5 for box in answers)


def judge(model: SystemOneModel, rows: list[Row]) -> None:
    results: dict[str, list[bool]] = {}
    for row in rows:
        answers = model.system_one(None, QUESTIONS, [{"type": "image", "path": row["media"]}])["answers"]
        square, circles = row["labels"]["square"], row["labels"]["circle"]
        if square:
            results.setdefault("squares with IoU >= 0.5", []).append(is_hit([answers["square"]["box"]], square))
        else:
            results.setdefault("absent squares answered null", []).append(answers["square"]["box"] is None)
        results.setdefault(f"counts of {len(circles)} right", []).append(answers["circle"]["count"] == len(circles))
        results.setdefault("circles with IoU >= 0.5", []).extend(is_hit(answers["circle"]["boxes"], c) for c in circles)
    for name, right in sorted(results.items()):
        print(f"{name:32}{sum(right):4} of {len(right):3} {sum(right) / len(right):7.1%}")


def main(pictures: int = 32_000, epochs: float = 2, learning_rate: float = 2e-3, unseen: int = 500) -> None:
    with TemporaryDirectory() as scratch:
        base, out = Path(scratch, "base"), Path(scratch, "out")
        save_artifact(small_llava(), base)
        rows = [drawn_row(Path(scratch, f"{seed}.png"), seed) for seed in range(unseen + pictures)]
        recipe = Recipe(epochs, batch_size=16, learning_rate=learning_rate, lora_rank=0, held_out=0.01)
        start = time.process_time()
        job = TrainingJob(
            str(base), as_file(rows[unseen:], Path(scratch, "rows.jsonl")), out, recipe, save_every=10_000
        )
        train(job, lambda step, steps, loss: loss and print(f"step {step} of {steps}: loss {loss:.2f}"))
        print(f"{pictures} pictures in {(time.process_time() - start) / 60:.1f} CPU minutes")
        judge(SystemOneModel.from_pretrained(out), rows[:unseen])


if __name__ == "__main__":
    typer.run(main)
