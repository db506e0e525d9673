"""What a short fine-tuning on Tiny Shakespeare does to a wrapped masked language model's bound.

python -m benchmarks.masked_lm DATA OUT
"""

import tempfile
import time
from pathlib import Path

import typer

import hf_sedd

MEASURED_CHARACTERS = 27_000


def main(
    data: Path,
    out: Path,
    masked_lm: str = "answerdotai/ModernBERT-base",
    steps: int = 235,
    batch_size: int = 8,
    length: int = 64,
    learning_rate: float = 1e-4,
) -> None:
    text = (data / "tinyshakespeare.txt").read_text(encoding="utf-8")
    cut = int(0.9 * len(text))
    with tempfile.TemporaryDirectory() as name:
        base, training, held_out = (Path(name) / each for each in ("base", "training.txt", "held-out.txt"))
        training.write_text(text[:cut], encoding="utf-8")
        held_out.write_text(text[cut : cut + MEASURED_CHARACTERS], encoding="utf-8")
        hf_sedd.wrap(masked_lm, base, dtype="float32")
        before = hf_sedd.evaluate(hf_sedd.load(base), held_out.read_text(encoding="utf-8"), length=length, draws=4)
        print(f"Before: {before}", flush=True)

        times = [time.process_time()]
        outcome = hf_sedd.train(
            training,
            out,
            base=base,
            validation=held_out,
            length=length,
            steps=steps,
            batch_size=batch_size,
            taper=0.3,
            learning_rate=learning_rate,
            progress=lambda *_: times.append(time.process_time()),
        )
        assert outcome.bound
    lower = 1 - outcome.bound.bits_per_token / before.bits_per_token
    print(f"After: {outcome.bound}")
    print(f"That is {lower:.1%} lower, in {(times[-1] - times[0]) / 60:.1f} CPU minutes of training.")


if __name__ == "__main__":
    typer.run(main)
