"""Text whose entropy is known, and a run that is just long enough to write an artifact."""

import json
import random

AMHARIC = "ሰላም ለዓለም እንዴት ነህ " * 20
BRIEFLY = ["--steps", 2, "--batch-size", 2, "--length", 32]
SIZES = {"hidden_size": 32, "blocks": 2, "heads": 2, "length": 16, "batch_size": 8}
NEW_AND_SMALL = ["--hidden-size", 16, "--blocks", 1, "--heads", 2, *BRIEFLY]


def letters(count, seed):
    """At random from 16, so no honest bound on them is under 4 bits."""
    return "".join(random.Random(seed).choices("abcdefghijklmnop", k=count))


def write_files(folder, files):
    for name, content in files.items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_text(content)
    return folder


def json_lines(rows):
    return "".join(f"{json.dumps(row)}\n" for row in rows)
