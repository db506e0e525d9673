"""What `/metrics` reports."""

import threading
from collections import deque
from collections.abc import Iterator, Mapping

from prometheus_client import CollectorRegistry, Counter, Gauge, Histogram, Metric, ProcessCollector
from prometheus_client.core import GaugeMetricFamily

from system_one.backends.job import Job
from system_one.calibration import Calibration
from system_one.evaluation.drift import CONFIDENCE_EDGES, Sighting, counted, drift_between
from system_one.questions.base import AnswerDict
from system_one.questions.registry import parse_question
from system_one.questions.stored import folded
from system_one.questions.written import WrittenQuestion

RECENT_ANSWERS = 500


class ServerMetrics:
    def __init__(self, calibration: Calibration) -> None:
        self.registry = registry = CollectorRegistry()
        ProcessCollector(registry=registry)
        self.requests = Counter(
            "system_one_requests", "Requests by status; 499 if the client left.", ["status"], registry=registry
        )
        self.seconds = Histogram("system_one_request_seconds", "From arrival to reply.", registry=registry)
        self.tokens = Counter("system_one_input_tokens", "Tokens read.", registry=registry)
        self.admitted = Gauge(
            "system_one_requests_admitted", "Being received, waiting or being read.", registry=registry
        )
        sizes = [2**power for power in range(9)]
        self.batches = Histogram("system_one_batch_requests", "Requests in a batch.", buckets=sizes, registry=registry)
        self.answers = AnswerMetrics(calibration, registry)


class AnswerMetrics:
    """Of the model's own questions alone, and in its own words, so that no client's text becomes a label."""

    def __init__(self, calibration: Calibration, registry: CollectorRegistry) -> None:
        self._usual = calibration.usual
        self._stored = {each.fingerprint: each for each in calibration.questions if each.owns_name}
        self._labels: dict[str, dict[str, str]] = {}
        self._recent = {key: deque[Sighting](maxlen=RECENT_ANSWERS) for key in self._stored.keys() & self._usual}
        self._lock = threading.Lock()
        self._given = Counter("system_one_answers", "Answers given.", ["question", "answer"], registry=registry)
        self._abstained = Counter("system_one_abstentions", "Answers that abstained.", ["question"], registry=registry)
        self._confidence = Histogram(
            "system_one_confidence", "Of each answer.", ["question"], buckets=CONFIDENCE_EDGES[1:], registry=registry
        )
        registry.register(self)

    def observe(self, job: Job, answers: Mapping[str, AnswerDict]) -> None:
        for name, read in job.questions.items():
            stored = self._stored.get(read.fingerprint)
            if stored is None:
                continue
            sighting, labels = Sighting.of(job.as_given[name], answers[name]), self._labels_of(read.fingerprint)
            for category in sighting.categories:
                self._given.labels(stored.name, labels.get(folded(category), category)).inc()
            self._abstained.labels(stored.name).inc(sighting.abstained)
            self._confidence.labels(stored.name).observe(sighting.confidence)
            if read.fingerprint in self._recent:
                with self._lock:
                    self._recent[read.fingerprint].append(sighting)

    def collect(self) -> Iterator[Metric]:
        drifted = GaugeMetricFamily(
            "system_one_drift",
            "1 if the latest answers are unlike the calibration's, so that its promise cannot be expected to hold.",
            labels=["question"],
        )
        size = GaugeMetricFamily("system_one_drift_size", "How far they are from them.", labels=["question", "of"])
        limit = GaugeMetricFamily("system_one_drift_limit", "The size that is drift.", labels=["question", "of"])
        for fingerprint, sightings in self._recent.items():
            with self._lock:
                recent = counted(sightings)
            name, drift = self._stored[fingerprint].name, drift_between(self._usual[fingerprint], recent)
            if drift:
                drifted.add_metric([name], drift.has_drifted)
                for of, change in vars(drift).items():
                    size.add_metric([name, of], change.size)
                    limit.add_metric([name, of], change.limit)
        yield from (drifted, size, limit)

    def _labels_of(self, fingerprint: str) -> dict[str, str]:
        if fingerprint not in self._labels:
            fields = self._stored[fingerprint].fields
            names = WrittenQuestion(parse_question(fields), fields).option_names
            self._labels[fingerprint] = {folded(key): name for key, name in names.items()}
        return self._labels[fingerprint]
