"""What `/metrics` reports."""

from prometheus_client import CollectorRegistry, Counter, Gauge, Histogram, ProcessCollector


class ServerMetrics:
    def __init__(self) -> None:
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
