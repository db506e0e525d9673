"""SetFit beside `calibrate` and `train`, on the same few rows in equal shares.

pip install setfit==1.2.0
python -m benchmarks.peers.few_labels DATA
"""

import time
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import typer

import system_one
from benchmarks.data import Row, banking, vader
from benchmarks.learning import ENCODER, balanced, judge, judge_peer, judge_tf_idf, labels, records, texts

HEAD = {"C": 100, "max_iter": 1000}  # scikit-learn's default of 1 is far too stiff for unit vectors


def with_setfit(backbone: str, training: list[Row], steps: int, scratch: Path) -> Any:
    """With its own defaults: batches of 16 pairs, a rate of 2e-5, and the cosine loss."""
    from datasets import Dataset
    from setfit import SetFitModel, Trainer, TrainingArguments

    model = SetFitModel.from_pretrained(backbone, head_params=HEAD)
    arguments = TrainingArguments(
        str(scratch), max_steps=steps, report_to="none", save_strategy="no", show_progress_bar=False
    )
    Trainer(model, arguments, Dataset.from_dict({"text": texts(training), "label": labels(training)})).train()
    return model


def main(data: Path, backbone: str = ENCODER, rows: int = 3080, steps: int = 150) -> None:
    for name, read, each, most in (("banking77", banking, 3, rows), ("VADER", vader, 32, min(rows, 600))):
        training, test = balanced(read(data, "train"), each), read(data, "test")[:most]
        print(f"{name}, {len(training)} labels")
        with TemporaryDirectory() as scratch:
            start = time.process_time()
            peer = with_setfit(backbone, training, steps, Path(scratch, "peer"))
            title = f"SetFit, {steps} steps in {time.process_time() - start:.0f} CPU s"
            judge_peer(title, peer.predict(texts(test), as_numpy=True), test)
            start, out = time.process_time(), Path(scratch, "ours")
            ours = system_one.train(backbone, records(training), test[0]["questions"], out, held_out=0, progress=False)
            judge(f"train, in {time.process_time() - start:.0f} CPU s", ours.model, test)
        judge_tf_idf(training, test)


if __name__ == "__main__":
    typer.run(main)
