"""From observations to a calibration."""

from collections import defaultdict
from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace
from typing import Any

import torch
from torch import Tensor
from torch.nn.functional import one_hot
from torch.nn.utils.rnn import pad_sequence

from system_one.backends.corrections import LabelBias
from system_one.backends.embedding.backend import EmbeddingBackend
from system_one.calibration import IN_WINDOWS, Calibration, Prior
from system_one.data.labels import Example, at, mostly_picked
from system_one.engine import SystemOne
from system_one.fitting.curves import fit_coverage, fit_table, fit_temperature
from system_one.fitting.head import HeadFit, fit_multiple_head
from system_one.fitting.linear_map import FOLDS, fit_prior
from system_one.fitting.observations import Observation
from system_one.prompting.states import render_state
from system_one.questions.base import Answering, Question, question_errors
from system_one.questions.options import OptionQuestion, with_options
from system_one.questions.outcome import Claim
from system_one.questions.registry import BUILT_IN
from system_one.settings import Settings
from system_one.windows import WindowedReading

MIN_ROWS = 12
FEW_OPTIONS = 3
EVEN_FROM = 0.2  # the p-value of Pearson's test from which the answers' shares may pass for equal
PICKED_STRENGTH = 0.5  # a fit on the hardest rows alone misplaces the easy ones if it is followed all the way


def fit(engine: SystemOne, observations: Sequence[Observation], earlier: Calibration) -> Calibration:
    """What has fewer than `MIN_ROWS` observations keeps its `earlier` value. Promises lapse.

    Rows that were read in windows get fits of their own, since the best of many readings is surer than any one.
    """
    read = [seen for seen in observations if not seen.unread(earlier)]
    whole = _new_fits(engine, [seen for seen in read if not seen.in_windows], earlier)
    windowed = _new_fits(engine, [_as_decided(seen) for seen in read if seen.in_windows], earlier.in_windows)

    def merged(name: str) -> dict[str, Any]:
        marked = {key + IN_WINDOWS: each for key, each in getattr(windowed, name).items()}
        return {**getattr(earlier, name), **getattr(whole, name), **marked}

    return replace(
        earlier, temperatures=merged("temperatures"), tables=merged("tables"), priors=merged("priors"), promises={}
    )


def _as_decided(seen: Observation) -> Observation:
    """With the reading of the part that decides. In a multiple choice that is known only after the corrections."""
    if not isinstance(seen.reading, WindowedReading) or seen.question.each_option_apart:
        return seen
    return replace(seen, reading=seen.reading.uncorrected(seen.read_as or seen.question))


def _new_fits(engine: SystemOne, observations: Sequence[Observation], earlier: Calibration) -> Calibration:
    alike: dict[Question, list[Observation]] = defaultdict(list)
    for seen in observations:
        if seen.question.has_prior:
            alike[seen.question].append(seen)
    priors = {}
    for question, group in alike.items():
        usable = [seen for seen in group if not (seen.blank or seen.empty or seen.question.spoken)]
        prior = _own_fit(engine, question, usable) if len(usable) >= MIN_ROWS else None
        before = earlier.prior_for(question.fingerprint, engine.backend.corrections.readout_name(question))
        was_taught = before and before.shares
        if prior and (prior.shares or not was_taught):  # rows without labels never undo what labels taught
            priors[question.fingerprint] = prior
    labelled = [seen for seen in observations if seen.labelled and not seen.picked]
    return Calibration(dict(_temperatures(engine, alike)), tables=dict(_tables(engine, labelled)), priors=priors)


def cross_fits(
    engine: SystemOne,
    observations: Sequence[Observation],
    earlier: Calibration,
    is_wanted: Callable[[Observation], bool] = lambda seen: seen.labelled,
) -> Iterator[tuple[list[Observation], Calibration]]:
    """Each fold's wanted observations, with a calibration that was fitted on the other folds."""
    folds = {row: index % FOLDS for index, row in enumerate(sorted({seen.row for seen in observations}))}
    for fold in range(FOLDS):
        held = [seen for seen in observations if folds[seen.row] == fold and is_wanted(seen)]
        if held:
            yield held, fit(engine, [seen for seen in observations if folds[seen.row] != fold], earlier)


def require_fittable(examples: Sequence[Example], settings: Settings) -> None:
    """Refuses, by name, the labels of a new type of question that does not say which score each names."""
    for example in examples:
        for name, label in example.labels.items():
            question = example.questions[name]
            if question.kind not in BUILT_IN:
                with at(example.place), question_errors(name):
                    state = render_state(example.state, settings.state_style, example.locale)
                    question.label_index(question.label(label, state))


def _own_fit(engine: SystemOne, question: Question, group: list[Observation]) -> Prior | None:
    multiple, slots = question.each_option_apart, group[0].reading.log_probs
    count = len(slots) if multiple else len(slots[0])
    if count == 1 and not multiple:
        return None
    labelled = [seen for seen in group if seen.labelled]
    if multiple:
        truth = torch.tensor([seen.label for seen in labelled]).double()
    else:
        labels = [question.label_index(seen.label) for seen in labelled]
        truth = one_hot(torch.tensor(labels, dtype=torch.long), count).double()
    counts = truth.sum(0)
    if isinstance(engine.backend, EmbeddingBackend) and isinstance(question, OptionQuestion):
        prior = _head(engine.backend, question, group, truth)
    elif multiple:
        return None  # the table `multiple` calibrates it
    elif len(labelled) >= MIN_ROWS:
        prior = replace(_prior(engine, question, group), unlabelled=(counts == 0).nonzero()[:, 0].tolist())
    else:
        prior = _prior(engine, question, group) if _rows_show_bias(engine, question, group) else None
    if not prior or len(labelled) < MIN_ROWS:
        return prior
    return replace(
        prior,
        shares=((counts + 1) / (len(truth) + (2 if multiple else count))).tolist(),
        strength=PICKED_STRENGTH if mostly_picked(labelled) else 1.0,
    )


def _head(backend: EmbeddingBackend, question: OptionQuestion, group: list[Observation], truth: Tensor) -> Prior | None:
    labelled: list[Any] = [seen.reading for seen in group if seen.labelled]
    unlabelled: list[Any] = [seen.reading for seen in group if not seen.labelled]
    if not question.each_option_apart:
        head = HeadFit(backend, question, labelled, truth, unlabelled)
        return head.from_labels() if len(labelled) >= MIN_ROWS else head.from_rows()
    if len(labelled) < MIN_ROWS or not truth.any() or backend.is_trained_on(question):
        return None
    prior = fit_multiple_head(backend.corrections.readout_name(question), labelled, truth)
    return replace(prior, unlabelled=(truth.sum(0) == 0).nonzero()[:, 0].tolist())


def _rows_show_bias(engine: SystemOne, question: Question, group: list[Observation]) -> bool:
    """Examples have said more than unlabelled rows can, and those cannot show how many of them fit no option."""
    has_examples = any(each.examples for each in with_options([question]))
    return question.picks_one and not has_examples and not question.may_be_none and _evenly_answered(engine, group)


def _evenly_answered(engine: SystemOne, group: list[Observation]) -> bool:
    """Whether the options could be equally common. If not, only labels can tell a common option from a favoured one."""
    scores = torch.stack([seen.corrected(engine, Calibration()).log_probs[0] for seen in group])
    counts = one_hot(scores.argmax(1), scores.shape[1]).sum(0).double()
    statistic = (counts - counts.mean()).square().sum() / counts.mean()
    return float(torch.special.gammaincc(torch.tensor((len(counts) - 1) / 2).double(), statistic / 2)) >= EVEN_FROM


def _prior(engine: SystemOne, question: Question, group: list[Observation]) -> Prior:
    corrections = engine.backend.corrections
    readout = corrections.readout_name(question)
    scores = torch.stack([seen.reading.log_probs[0] for seen in group]).double()
    labels = [question.label_index(seen.label) for seen in group if seen.labelled]
    bias = corrections.label_bias(question, in_full=True) if isinstance(question, OptionQuestion) else LabelBias()
    if len(labels) >= MIN_ROWS:
        labelled = torch.tensor([seen.labelled for seen in group])
        return fit_prior(readout, scores, labelled, torch.tensor(labels), bias.anchors)
    # The rows' mean is the backbone's bias only if the options are about equally common, and few seldom are.
    offsets = scores.mean(0)
    if len(offsets) <= FEW_OPTIONS:
        offsets = (offsets + bias.offsets[0]) / 2
    if bias.scales is None:
        return Prior(readout, offsets.tolist())
    return Prior(readout, ((offsets - offsets.mean()) * bias.scales).tolist(), bias.scales.diag().tolist())


def _temperatures(engine: SystemOne, alike: dict[Question, list[Observation]]) -> Iterator[tuple[str, float]]:
    """They serve the questions that have no fit of their own, so they are fitted without any."""
    buckets: dict[str, list[Observation]] = defaultdict(list)
    for question in with_options(alike):
        if question.picks_one:
            buckets[question.bucket] += [seen for seen in alike[question] if seen.labelled and not seen.picked]
    for bucket, group in buckets.items():
        if len(group) >= MIN_ROWS:
            readings = (seen.corrected(engine, Calibration()) for seen in group)
            scores = pad_sequence([reading.log_probs[0] for reading in readings], batch_first=True, padding_value=-1e6)
            yield bucket, fit_temperature(scores.double(), torch.tensor([seen.label for seen in group]))


def _tables(engine: SystemOne, labelled: list[Observation]) -> Iterator[tuple[str, list[list[float]]]]:
    claims: dict[str, list[Claim]] = defaultdict(list)
    for seen in labelled:
        # Only a multiple choice has both corrections and a table, which comes after them.
        reading = seen.corrected(engine, Calibration()) if seen.question.each_option_apart else seen.reading
        for claim in seen.question.claims(reading, seen.label, Answering(seen.state, Calibration(), engine.settings)):
            claims[claim.table].append(claim)
    for table, made in claims.items():
        if len(made) >= MIN_ROWS:
            yield table, fit_table([claim.probability for claim in made], [claim.held for claim in made])
    estimates = [seen for seen in labelled if seen.question.has_interval]
    if len(estimates) >= MIN_ROWS:
        yield (
            "estimate",
            fit_coverage([seen.reading.log_probs[0] for seen in estimates], [seen.label for seen in estimates]),
        )
