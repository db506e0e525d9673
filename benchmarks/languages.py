"""xSID's 15 intents in six languages, with English options: with no data, and calibrated on English rows alone.

python -m benchmarks.languages DATA
"""

from pathlib import Path

import typer

from benchmarks.data import as_examples, show, xsid
from system_one.evaluation.calibrate import calibrate
from system_one.evaluation.evaluate import evaluate
from system_one.wrapping.wrap import wrapped

LANGUAGES = ("en", "de", "it", "tr", "zh", "ar")


def main(
    data: Path,
    backbone: str = "sentence-transformers/paraphrase-multilingual-MiniLM-L12-v2",
    rows: int = 300,
    calibration_rows: int = 200,
) -> None:
    model = wrapped(backbone, dtype="float32")
    tests = {language: xsid(data, "test", language)[:rows] for language in LANGUAGES}
    for language, test in tests.items():
        show(f"{language}, no data", evaluate(model.engine, as_examples(test)).overall)
    calibrate(model, as_examples(xsid(data, "train")[:calibration_rows]))
    for language, test in tests.items():
        show(f"{language}, calibrated in English", evaluate(model.engine, as_examples(test)).overall)


if __name__ == "__main__":
    typer.run(main)
