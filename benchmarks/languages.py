"""xSID's 15 intents in six languages, with English options and no data.

python -m benchmarks.languages DATA
"""

from pathlib import Path

import typer

from benchmarks.data import as_examples, show, xsid
from system_one.evaluation.evaluate import evaluate
from system_one.wrapping.wrap import wrapped

LANGUAGES = ("en", "de", "it", "tr", "zh", "ar")


def main(
    data: Path,
    backbone: str = "sentence-transformers/paraphrase-multilingual-MiniLM-L12-v2",
    rows: int = 300,
) -> None:
    model = wrapped(backbone, dtype="float32")
    for language in LANGUAGES:
        show(language, evaluate(model.engine, as_examples(xsid(data, "test", language)[:rows])).overall)


if __name__ == "__main__":
    typer.run(main)
