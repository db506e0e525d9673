"""Figures that were measured after an artifact was saved, in its card's `model-index`."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any

from huggingface_hub import EvalResult, ModelCard

from hub_audit.artifact.files import replace_file
from hub_audit.artifact.layout import CARD
from hub_audit.artifact.writers import sole_writer
from hub_audit.hub.card_notes import read_metadata, with_metadata
from hub_audit.hub.card_text import REPO_PLACEHOLDER
from hub_audit.hub.card_updates import FIGURES, decoded_card, encoded_card
from hub_audit.hub.cards import render_card


def record_results(folder: Path, results: Sequence[EvalResult]) -> None:
    """Replaces the earlier results on the same data, and leaves every other line of the card as it is."""
    datasets = {result.dataset_name for result in results}
    with sole_writer(folder):
        stored = (folder / CARD).read_bytes() if (folder / CARD).exists() else render_card(folder).encode()
        if b"\0" in stored:
            raise ValueError(f"{folder / CARD} is not UTF-8 text, which the Hub needs. Save it as UTF-8.")
        card = decoded_card(stored)
        metadata = read_metadata(card)
        data: Any = ModelCard(f"---\n{metadata.get(FIGURES, '{}')}\n---\n").data
        others = [result for result in data.eval_results or [] if result.dataset_name not in datasets]
        data.eval_results = [*others, *results]
        data.model_name = data.model_name or REPO_PLACEHOLDER
        card = with_metadata(card, metadata | {FIGURES: data.to_yaml() + "\n"})
        replace_file(folder / CARD, encoded_card(card, like=stored))
