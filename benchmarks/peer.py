"""System One with no data beside anyjev, on the same backbone and the same test rows.

    pip install anyjev==0.3.0
    python -m benchmarks.peer DATA --backbone HuggingFaceTB/SmolLM2-360M-Instruct --rows 300

The peer reads every rotation of the options, which takes an hour on a small CPU, so `--keep` lets a run be continued.
"""

import json
import time
from collections.abc import Callable
from pathlib import Path
from statistics import mean

import typer

from benchmarks.data import COMPARED, SETS, Row

Reader = Callable[[list[Row]], list[bool]]


def ours(backbone: str, dtype: str) -> Reader:
    from system_one.wrapping.wrap import wrapped

    model = wrapped(backbone, dtype=dtype)

    def read(rows: list[Row]) -> list[bool]:
        requests = [(row["state"], row["questions"]) for row in rows]
        answers = [reply["answers"]["q"] for reply in model.system_one_batch(requests, score_readout="argmax")]
        picks = [
            answer["noul"] >= 0.5 if "noul" in answer else answer.get("choice", answer.get("score"))
            for answer in answers
        ]
        return [pick == row["labels"]["q"] for pick, row in zip(picks, rows, strict=True)]

    return read


def anyjev(backbone: str, dtype: str) -> Reader:
    from anyjev import Decider, Question
    from anyjev.backends.hf import HFBackend

    # Its defaults, but for sharing each state among the rotations: the same answers, sooner.
    decider = Decider(HFBackend(backbone, device="cpu", dtype=dtype), shared_prefix=True)

    def read_alike(rows: list[Row]) -> list[bool]:
        """One question over all its rows at once, which gives the peer its best prior."""
        asked, states = rows[0]["questions"]["q"], [row["state"] for row in rows]
        if asked["type"] == "noul":
            picks = [each.p_true >= 0.5 for each in decider.decide_batch(states, Question.noul(asked["instructions"]))]
        else:
            names = list(asked["criteria"])
            words = [name.replace("_", " ") for name in names]
            if asked["type"] == "choice":
                question, labels = Question.choice(asked["instructions"], words), names
            else:
                question, labels = Question.score(asked["instructions"], levels=words), list(range(len(names)))
            picks = [labels[int(each.probs.argmax())] for each in decider.decide_batch(states, question)]
        return [pick == row["labels"]["q"] for pick, row in zip(picks, rows, strict=True)]

    def read(rows: list[Row]) -> list[bool]:
        alike: dict[str, list[Row]] = {}
        for row in rows:
            alike.setdefault(row["questions"]["q"]["instructions"], []).append(row)
        return [right for group in alike.values() for right in read_alike(group)]

    return read


READERS = {"ours": ours, "anyjev": anyjev}


def main(
    data: Path,
    backbone: str = "HuggingFaceTB/SmolLM2-360M-Instruct",
    rows: int = 300,
    dtype: str = "float32",
    keep: Path | None = None,
) -> None:
    results = json.loads(keep.read_bytes()) if keep and keep.exists() else {}
    mine = results.setdefault(f"{backbone}, {rows} rows, {dtype}", {reader: {} for reader in READERS})
    for reader, load in READERS.items():
        remaining = [name for name in COMPARED if name not in mine[reader]]
        for name in remaining:
            if name == remaining[0]:
                read = load(backbone, dtype)
            start = time.process_time()
            accuracy = mean(read(SETS[name](data, "test")[:rows]))
            mine[reader][name] = {"accuracy": accuracy, "seconds": time.process_time() - start}
            if keep:
                keep.write_text(json.dumps(results, indent=1))

    print(
        f"{backbone}, {rows} rows a set\n{'':8}" + "".join(f"{name:>15}" for name in (*COMPARED, "mean", "CPU seconds"))
    )
    means, seconds = {}, {}
    for reader, sets in mine.items():
        accuracies = [sets[name]["accuracy"] for name in COMPARED]
        means[reader], seconds[reader] = mean(accuracies), sum(each["seconds"] for each in sets.values())
        print(
            f"{reader:8}"
            + "".join(f"{each:15.3f}" for each in (*accuracies, means[reader]))
            + f"{seconds[reader]:15.0f}"
        )
    print(f"Accuracy {means['ours'] - means['anyjev']:+.3f}, in {seconds['ours'] / seconds['anyjev']:.2f} of the time.")


if __name__ == "__main__":
    typer.run(main)
