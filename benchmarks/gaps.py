"""Each sampler on the same gaps: the judge's perplexity of the whole text, the fillings' entropy, and the passes.

python -m benchmarks.gaps DATA
"""

import math
import random
from collections import Counter
from pathlib import Path
from typing import Annotated, Any

import typer

from benchmarks.data import banking
from hf_sedd.diffusion.draws import seeded
from hf_sedd.generation.request import GenerationStep
from hf_sedd.judging import Judge
from hf_sedd.wrapping import wrapped

GAPS, GAP_WORDS = 3, 4
BATCH = 6
WORDS = range(24, 37)
SAMPLERS: dict[str, dict[str, Any]] = {
    "diffusion": {"unmasking": "diffusion"},
    "diffusion, remasking 0.01": {"unmasking": "diffusion", "remasking": 0.01},
    "one a pass": {"unmasking": "confidence"},
    "one a pass, temperature 1": {"unmasking": "confidence", "temperature": 1.0},
    "one a pass, blocks of 4": {"unmasking": "confidence", "block_length": 4},
    "one a pass, guidance 1.5": {"unmasking": "confidence", "guidance_scale": 1.5},
    "4 steps by confidence": {"unmasking": "confidence", "steps": 4},
    **{f"threshold {threshold}": {"threshold": threshold} for threshold in (0.5, 0.25)},
}


def with_gaps(text: str, draw: random.Random) -> str:
    """One gap at a random place in each third of the text, with a word left after it."""
    words = text.split()
    third = len(words) // GAPS
    for part in reversed(range(GAPS)):
        start = part * third + draw.randint(1, third - GAP_WORDS - 1)
        words[start : start + GAP_WORDS] = [f"<mask:{GAP_WORDS}>"]
    return " ".join(words)


def main(
    data: Path,
    masked_lm: str = "answerdotai/ModernBERT-base",
    judge: str = "openai-community/gpt2",
    split: str = "test",
    texts: int = 60,
    temperature: float = 0.4,
    only: Annotated[list[str] | None, typer.Option(help=", ".join(SAMPLERS))] = None,
) -> None:
    model, judging, draw = wrapped(masked_lm, dtype="float32"), Judge(judge), random.Random(0)
    originals = [row["state"].strip() for row in banking(data, split) if len(row["state"].split()) in WORDS][:texts]
    prompts = sorted((with_gaps(text, draw) for text in originals), key=len)
    print(f"{len(prompts)} texts. The originals: {judging.score(originals)}", flush=True)

    passes: list[int] = []  # how many texts each one reads
    model.backbone.base_model.register_forward_hook(lambda module, inputs, output: passes.append(len(output[0])))
    for name in only or SAMPLERS:
        passes.clear()
        samples, drawn = [], Counter[int]()
        for start in range(0, len(prompts), BATCH):
            batch, seen = prompts[start : start + BATCH], list[GenerationStep]()
            options: Any = {"generator": [seeded(start + row) for row in range(len(batch))], "callback": seen.append}
            samples += model.generate_text(batch, **options | {"temperature": temperature} | SAMPLERS[name])
            for prompt, filled in zip(batch, seen[-1].sequences.tolist(), strict=True):
                typed = model._text_job(prompt).drafts[0].prompt
                pairs = zip(typed, filled[-len(typed) :], strict=True)
                drawn.update(token for given, token in pairs if given == model.config.mask_token_id)
        entropy = sum(count * math.log(drawn.total() / count) for count in drawn.values()) / drawn.total()
        verdict = judging.score(samples)
        print(
            f"{name:28} perplexity {verdict.perplexity:6.1f}, entropy {verdict.entropy:.2f} in a text and "
            f"{entropy:.2f} over the gaps, {sum(passes) / len(prompts):4.1f} passes",
            flush=True,
        )


if __name__ == "__main__":
    typer.run(main)
