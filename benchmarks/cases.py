"""Plain questions that any person would get right, one JSON object a line: `state`, `question` and `answer`.

python -m benchmarks.cases CASES
"""

import json
from pathlib import Path
from typing import Any

import typer

from system_one.wrapping.wrap import wrapped


def main(cases: Path, backbone: str = "google/flan-t5-large") -> None:
    rows = [json.loads(line) for line in cases.read_text(encoding="utf-8").splitlines()]
    replies = wrapped(backbone, dtype="float32").system_one_batch((r["state"], {"q": r["question"]}) for r in rows)
    right = 0
    for row, reply in zip(rows, replies, strict=True):
        answer: Any = reply["answers"]["q"]
        value = answer["noul"] >= 0.5 if "noul" in answer else answer[answer["type"]]
        right += value == row["answer"]
        if value != row["answer"]:
            print(f"{row['state']!r}, {row['question']['instructions']!r}: {value!r}, not {row['answer']!r}")
    print(f"{backbone}: {right} of {len(rows)}")


if __name__ == "__main__":
    typer.run(main)
