"""From observations to a calibration."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import replace
from typing import Any

import torch
from torch.nn.functional import one_hot
from torch.nn.utils.rnn import pad_sequence

from system_one.calibration import Calibration, Prior
from system_one.engine import SystemOne
from system_one.files.labels import mostly_picked
from system_one.fitting.curves import fit_coverage, fit_table, fit_temperature
from system_one.fitting.evaluate import Observation
from system_one.fitting.head import fit_head, fit_multiple_head
from system_one.fitting.outcomes import matched
from system_one.fitting.own_prior import fit_prior
from system_one.priors import readout_name
from system_one.questions.boxes import Box, edges_of, read_box
from system_one.questions.estimate import Estimate
from system_one.questions.lists import ListReading, ValueList
from system_one.questions.options import MultipleChoice, OptionQuestion, VectorReading
from system_one.questions.spans import SpanReading

MIN_ROWS = 12
FEW_OPTIONS = 3
EVEN_FROM = 0.2  # the p-value of Pearson's test from which the answers' shares may pass for equal
PICKED_STRENGTH = 0.5  # a fit on the hardest rows alone misplaces the easy ones if it is followed all the way


def fit(engine: SystemOne, observations: Sequence[Observation], earlier: Calibration) -> Calibration:
    """What has fewer than `MIN_ROWS` observations keeps its `earlier` value. Promises lapse."""
    alike: dict[OptionQuestion, list[Observation]] = defaultdict(list)
    for seen in observations:
        if isinstance(seen.question, OptionQuestion):
            alike[seen.question].append(seen)
    priors = dict(earlier.priors)
    for question, group in alike.items():
        usable = [seen for seen in group if not (seen.blank or seen.empty or seen.question.spoken)]
        prior = _own_fit(engine, question, usable) if len(usable) >= MIN_ROWS else None
        was_taught = engine.priors.is_fitted(question, earlier) and priors[question.fingerprint].shares
        if prior and (prior.shares or not was_taught):  # rows without labels never undo what labels taught
            priors[question.fingerprint] = prior
    labelled = [seen for seen in observations if seen.labelled and not seen.picked]
    temperatures = {**earlier.temperatures, **dict(_temperatures(engine, alike))}
    tables = {**earlier.tables, **dict(_tables(engine, labelled))}
    return replace(earlier, temperatures=temperatures, tables=tables, priors=priors, promises={})


def _own_fit(engine: SystemOne, question: OptionQuestion, group: list[Observation]) -> Prior | None:
    multiple, count = isinstance(question, MultipleChoice), len(question.options)
    if count == 1 and not multiple:
        return None
    labelled = [seen for seen in group if seen.labelled]
    embedded = isinstance(group[0].reading, VectorReading)
    if len(labelled) < MIN_ROWS:
        # A sentence encoder has no bias to remove, and examples have already said more than unlabelled rows can.
        if multiple or embedded or question.examples or not _evenly_answered(engine, group):
            return None
        return _prior(engine, question, group)
    labels = torch.tensor([seen.label for seen in labelled])
    truth = (labels if multiple else one_hot(labels, count)).double()
    readings: list[Any] = [seen.reading for seen in labelled]
    if embedded:
        weight = engine.settings.example_weight
        prior = fit_multiple_head(readings, truth) if multiple else fit_head(readings, truth, weight)
    elif multiple:
        return None  # the table `multiple` calibrates it
    else:
        prior = _prior(engine, question, group)
    counts = truth.sum(0)
    if not counts.any():
        return None
    return replace(
        prior,
        shares=((counts + 1) / (len(truth) + (2 if multiple else count))).tolist(),
        unlabelled=(counts == 0).nonzero()[:, 0].tolist(),
        strength=PICKED_STRENGTH if mostly_picked(labelled) else 1.0,
    )


def _evenly_answered(engine: SystemOne, group: list[Observation]) -> bool:
    """Whether the options could be equally common. If not, only labels can tell a common option from a favoured one."""
    scores = torch.stack([seen.corrected(engine, Calibration()).log_probs[0] for seen in group])
    counts = one_hot(scores.argmax(1), scores.shape[1]).sum(0).double()
    statistic = (counts - counts.mean()).square().sum() / counts.mean()
    return float(torch.special.gammaincc(torch.tensor((len(counts) - 1) / 2).double(), statistic / 2)) >= EVEN_FROM


def _prior(engine: SystemOne, question: OptionQuestion, group: list[Observation]) -> Prior:
    readout = readout_name(engine.settings, question)
    scores = torch.stack([seen.reading.log_probs[0] for seen in group]).double()
    labels = [seen.label for seen in group if seen.labelled]
    bias = engine.priors.label_bias(question, in_full=True)
    if len(labels) >= MIN_ROWS:
        labelled = torch.tensor([seen.labelled for seen in group])
        return fit_prior(readout, scores, labelled, torch.tensor(labels), bias.anchors)
    # The rows' mean is the backbone's bias only if the options are about equally common, and few seldom are.
    offsets = scores.mean(0)
    if len(question.options) <= FEW_OPTIONS:
        offsets = (offsets + bias.offsets[0]) / 2
    if bias.scales is None:
        return Prior(readout, offsets.tolist())
    return Prior(readout, ((offsets - offsets.mean()) * bias.scales).tolist(), bias.scales.diag().tolist())


def _temperatures(engine: SystemOne, alike: dict[OptionQuestion, list[Observation]]) -> Iterator[tuple[str, float]]:
    """They serve the questions that have no fit of their own, so they are fitted without any."""
    buckets: dict[str, list[Observation]] = defaultdict(list)
    for question, group in alike.items():
        if not isinstance(question, MultipleChoice):
            buckets[question.bucket] += [seen for seen in group if seen.labelled and not seen.picked]
    for bucket, group in buckets.items():
        if len(group) >= MIN_ROWS:
            readings = (seen.corrected(engine, Calibration()) for seen in group)
            scores = pad_sequence([reading.log_probs[0] for reading in readings], batch_first=True, padding_value=-1e6)
            yield bucket, fit_temperature(scores.double(), torch.tensor([seen.label for seen in group]))


def _tables(engine: SystemOne, labelled: list[Observation]) -> Iterator[tuple[str, list[list[float]]]]:
    claims: dict[str, list[tuple[float, bool]]] = defaultdict(list)
    for seen in labelled:
        for table, raw, truth in _claims(engine, seen):
            claims[table].append((raw, truth))
    for table, pairs in claims.items():
        if len(pairs) >= MIN_ROWS:
            yield table, fit_table(*zip(*pairs, strict=True))
    estimates = [seen for seen in labelled if isinstance(seen.question, Estimate)]
    if len(estimates) >= MIN_ROWS:
        yield (
            "estimate",
            fit_coverage([seen.reading.log_probs[0] for seen in estimates], [seen.label for seen in estimates]),
        )


def _claims(engine: SystemOne, seen: Observation) -> Iterator[tuple[str, float, bool]]:
    """Each raw probability that goes through a table, with whether it came true."""
    question, reading, label = seen.question, seen.reading, seen.label
    if isinstance(reading, SpanReading):
        yield f"found:{question.type}", reading.found, label is not None
    elif isinstance(question, ValueList) and isinstance(reading, ListReading):
        for item in reading.items:
            yield (
                f"listed:{question.type}",
                item.found,
                bool(item.span and question.means(item.span, label, seen.state)),
            )
    elif isinstance(question, MultipleChoice):
        slots = seen.corrected(engine, Calibration()).log_probs
        yield from (("multiple", float(slot[1].exp()), bool(truth)) for slot, truth in zip(slots, label, strict=True))
    elif isinstance(question, Box):
        presence = question.presence(reading)
        yield from ((f"found:{question.type}", raw, block < len(label)) for block, raw in enumerate(presence))
        boxes = [
            read_box(reading, block, engine.settings.box_edges) for block, raw in enumerate(presence) if raw >= 0.5
        ]
        hits = matched([edges_of(box) for box, _ in boxes], label)
        yield from ((question.type, confidence, hit) for (_, confidence), hit in zip(boxes, hits, strict=True))
