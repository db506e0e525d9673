"""Which text a run may measure its bound on: only what neither it nor an earlier run of its base has trained on.

An artifact records of each run just the hash of its whole data and the share that it held out. Hashes of passages would
let anyone confirm guesses at the text. So an earlier run's text is known only if the same data is at hand again.
"""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import islice
from typing import Any

from hf_sedd.corpus import Corpus, Documents, split_corpus, texts_of
from hf_sedd.training.inputs import TrainingData
from hf_sedd.training.overlap import scored_characters, unseen_part

EARLIER_RUNS = "data_of_earlier_runs"
STRETCHES = 64  # that stand for a text which is too long to measure whole


@dataclass(frozen=True)
class EarlierRun:
    data_sha256: str | None  # None if nothing recorded it
    validation_fraction: float


@dataclass(frozen=True)
class HeldOut:
    corpus: Corpus  # empty if there is to be no bound
    remark: str | None = None  # why some or all of it is missing


def earlier_runs(provenance: dict[str, Any]) -> list[EarlierRun]:
    """The runs that made the model with this provenance, from the first."""
    match provenance.get("training"):
        case {"data_of_earlier_runs": list(earlier), "data_sha256": sha256, "validation_fraction": fraction}:
            return [*(EarlierRun(**run) for run in earlier), EarlierRun(sha256, fraction)]
        case dict(record):  # an older record states a fraction even if a validation file took its place
            return [EarlierRun(record.get("data_sha256"), 0.0)]
    is_pretrained = bool(provenance.get("source") or provenance.get("files"))
    if is_pretrained and not provenance.get("weights_changed"):
        return []
    return [EarlierRun(None, 0.0)]  # its user's own loop trained it


def choose_held_out(candidate: Corpus, training: Corpus, runs: Sequence[EarlierRun], inputs: TrainingData) -> HeldOut:
    """The part of `candidate` that is in neither `training` nor the text of `runs`, which must be among `inputs`."""
    if not candidate:
        return HeldOut("", "No bound is measured, since no text is held out.")
    corpora: dict[str | None, Corpus] = {data.sha256: data.corpus for data in inputs.everything}
    recorded = {run.data_sha256 for run in runs}
    # Base data that no run recorded is what the model was pretrained on.
    seen = [training, *(data.corpus for data in inputs.base_data if data.sha256 not in recorded)]
    for run in dict.fromkeys(runs):
        if run.data_sha256 not in corpora:
            return HeldOut("", _unknown_text(run))
        seen.append(split_corpus(corpora[run.data_sha256], run.validation_fraction)[0])

    unseen = unseen_part(candidate, seen)
    if not unseen:
        return HeldOut("", "No bound is measured, since the model trains on all of the held-out text, or did before.")
    before, after = scored_characters(candidate), scored_characters(unseen)
    if after == before:
        return HeldOut(unseen)
    return HeldOut(
        unseen,
        f"The bound leaves out {before - after:,} of {before:,} held-out characters, which repeat training text.",
    )


def thinned(corpus: Corpus, characters: int) -> Corpus:
    """About that many characters of it, or of its replies, spread evenly over the whole."""
    every = math.ceil(scored_characters(corpus) / characters)
    if every <= 1:
        return corpus
    if isinstance(corpus, list):
        return corpus[::every]
    size = math.ceil(characters / STRETCHES)
    texts = texts_of(corpus)
    stretches = ((text, start) for text in texts for start in range(0, len(text), size))
    kept = tuple(text[start : start + size] for text, start in islice(stretches, 0, None, every))
    return "".join(kept) if isinstance(corpus, str) else Documents(kept)


def _unknown_text(run: EarlierRun) -> str:
    if run.data_sha256 is None:
        return "No bound is measured, since nothing records what the base was trained on. Use `hf-sedd evaluate`."
    return (
        "No bound is measured, since the base was trained on other data, which may have had the held-out text. To get "
        f"one, name that data with --base-data. Its SHA-256 is {run.data_sha256}."
    )
