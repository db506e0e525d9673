"""`extract` on whole documents, with no locale and no labels. Defaults are tuned on the split `train` alone.

python -m benchmarks.documents
"""

import datetime
from collections import defaultdict
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import typer
import yaml

import system_one
from benchmarks.documents.schemas import SCHEMAS
from system_one.api.extract import Evidence
from system_one.wrapping.wrap import wrapped

SURE = 0.9


def is_right(value: Any, label: Any) -> bool:
    """A text must be one of the label's extents exactly."""
    if isinstance(value, datetime.date):
        value = value.isoformat()
    return value in label if isinstance(label, list) else value == label


def is_whole(record: Evidence, label: Mapping[str, Any]) -> bool:
    return all(is_right(record.fields[name].value, each) for name, each in label.items())


def outcomes(document: Mapping[str, Any], fields: Mapping[str, Evidence]) -> list[tuple[str, bool]]:
    """Each measure that the document counts toward, and whether it does so as a success."""
    counted, answers = [], []
    for name, label in document["fields"].items():
        right = is_right(fields[name].value, label)
        counted.append(("absent fields filled", not right) if label is None else ("present fields right", right))
        answers.append((fields[name], right))
    left = list(document.get("items", []))
    for record in fields["items"].items if "items" in fields else []:
        match = next((label for label in left if is_whole(record, label)), None)
        if match:
            left.remove(match)
        counted.append(("given items that are whole", bool(match)))
        answers.append((record, bool(match)))
    whole = len(document.get("items", [])) - len(left)
    counted += [("line items whole", True)] * whole + [("line items whole", False)] * len(left)
    return counted + [
        (f"right, of answers over {SURE}", right) for each, right in answers if (each.probability or 0) > SURE
    ]


def main(backbone: str = "google/flan-t5-large", rows: int = 60, split: str = "test", dtype: str = "auto") -> None:
    model = wrapped(backbone, dtype=dtype)
    tallies: dict[str, dict[str, list[bool]]] = defaultdict(lambda: defaultdict(list))
    for document in yaml.safe_load(Path(__file__).with_name(f"{split}.yaml").read_text(encoding="utf-8"))[:rows]:
        try:
            fields = system_one.extract(model, document["text"], SCHEMAS[document["kind"]]).fields
        except system_one.ExtractionError as error:
            fields = error.fields
        for measure, success in outcomes(document, fields):
            tallies[measure]["all"].append(success)
            tallies[measure]["scanned" if document["scanned"] else "typed"].append(success)
    for measure, groups in sorted(tallies.items()):
        shares = (f"{name} {sum(each) / len(each):.3f} ({sum(each)} of {len(each)})" for name, each in groups.items())
        print(f"{measure:28}", ", ".join(shares))


if __name__ == "__main__":
    typer.run(main)
