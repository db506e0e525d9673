"""What a manifest and a card call the data that a model was fitted on.

A file's own name can give away what it is about, so it is never used. Releases up to 0.2.0 recorded it under `data`.
"""

import re
from collections.abc import Mapping
from pathlib import PurePath
from typing import Any

import yaml

from hub_audit.hub.card_notes import read_metadata, with_metadata
from hub_audit.hub.card_updates import FIGURES

RUNS = ("calibration", "training")
TRAINED_ON_FILE = re.compile(r"^Trained on `.+`,(?= whose SHA-256 is )", re.MULTILINE)


def dataset_name(given: str | None, sha256: str) -> str:
    """The rows' name in a card."""
    return given or f"Private rows {sha256[:8]}"


def data_record(given: str | None, sha256: str) -> dict[str, Any]:
    """What a manifest says of the data."""
    return {"data_sha256": sha256} | ({"dataset": given} if given else {})


def without_file_names(provenance: Mapping[str, Any]) -> dict[str, Any]:
    kept = dict(provenance)
    for run in _runs_with_file_names(provenance):
        kept[run] = {key: value for key, value in kept[run].items() if key != "data"}
    return kept


def card_without_file_names(card: str, provenance: Mapping[str, Any]) -> str:
    """Without the names that `provenance` records, wherever a release wrote them. What its author wrote stays."""
    runs = _runs_with_file_names(provenance)
    if "training" in runs:
        card = TRAINED_ON_FILE.sub("Trained on data", card)
    for record in runs.values():
        private = dataset_name(None, str(record.get("data_sha256", "")))
        card = _with_dataset_renamed(card, PurePath(str(record["data"])).stem, private)
    return card


def _runs_with_file_names(provenance: Mapping[str, Any]) -> dict[str, dict[str, Any]]:
    records = {run: provenance.get(run) for run in RUNS}
    return {run: record for run, record in records.items() if isinstance(record, dict) and "data" in record}


def _with_dataset_renamed(card: str, old: str, new: str) -> str:
    """In its figures, where a name may go on with ", held out from the fit", and a config with its question."""
    metadata = read_metadata(card)
    try:
        figures = yaml.safe_load(metadata.get(FIGURES, ""))
        datasets = [result["dataset"] for model in figures[FIGURES] for result in model["results"]]
        named = [each for each in datasets if str(each["name"]) in (old, f"{old}, held out from the fit")]
    except (yaml.YAMLError, KeyError, TypeError):  # it has no figures as a release wrote them
        return card
    if not named:
        return card
    for dataset in named:
        for key in dataset.keys() & {"name", "config"}:
            dataset[key] = str(dataset[key]).replace(old, new, 1)
    return with_metadata(card, metadata | {FIGURES: yaml.safe_dump(figures, sort_keys=False, allow_unicode=True)})
