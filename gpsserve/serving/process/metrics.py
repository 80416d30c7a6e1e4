"""The counts as Prometheus metrics."""

from collections import Counter
from collections.abc import Callable, Iterator
from itertools import accumulate
from wsgiref.simple_server import WSGIServer

from prometheus_client import CollectorRegistry, start_http_server
from prometheus_client.core import CounterMetricFamily, GaugeMetricFamily, HistogramMetricFamily, Metric
from prometheus_client.registry import Collector

from gpsserve.serving.core.counts import LATENCY_LABELS, Key
from gpsserve.serving.process.ports import cannot_listen

# By measure: the metric's kind, name, help and labels.
_METRICS: dict[str, tuple[type[CounterMetricFamily | GaugeMetricFamily], str, str, list[str]]] = {
    "calls": (CounterMetricFamily, "calls", "Calls, and batches of streams.", ["grove", "method", "code"]),
    "errors": (CounterMetricFamily, "errors", "Calls that did not end with OK.", ["grove"]),
    "records": (CounterMetricFamily, "records", "Records scored.", ["grove"]),
    "record_errors": (CounterMetricFamily, "record_errors", "Records refused.", ["grove"]),
    "filled": (CounterMetricFamily, "missing_values_filled", "Missing values filled in.", ["grove"]),
    "unseen": (CounterMetricFamily, "unseen_levels", "Levels met that training never saw.", ["grove"]),
    "reloads": (CounterMetricFamily, "reloads", "Changes to watched files.", ["kind", "grove", "result"]),
    "restarts": (CounterMetricFamily, "worker_restarts", "Workers replaced.", []),
    "failing": (GaugeMetricFamily, "reload_failing", "Watched files that cannot be used.", ["kind", "grove"]),
    "grove": (GaugeMetricFamily, "grove_workers", "Workers that serve a grove.", ["grove", "fingerprint"]),
    "workers": (GaugeMetricFamily, "workers", "Workers that are serving.", []),
}


class _Collector(Collector):
    def __init__(self, read_counts: Callable[[], Counter[Key]]) -> None:
        self._read_counts = read_counts

    def collect(self) -> Iterator[Metric]:
        counts = self._read_counts()
        sums = _zeros(counts)
        buckets: dict[str, Counter[str]] = {}
        for key, value in counts.items():
            if key[0] == "calls":
                _, grove, _, code, bucket = key
                buckets.setdefault(grove, Counter())[bucket] += value
                sums["errors", grove] += value * (code != "OK")
                key = key[:-1]
            sums[key] += value
        for measure, (kind, name, text, labels) in _METRICS.items():
            metric = kind(f"gpsserve_{name}", text, labels=labels)
            for key in sorted(key for key in sums if key[0] == measure):
                metric.add_metric(key[1:], sums[key])
            yield metric
        latency = HistogramMetricFamily("gpsserve_call_seconds", "Time to answer a call.", labels=["grove"])
        for grove, calls in sorted(buckets.items()):
            totals = accumulate(calls[label] for label in LATENCY_LABELS)
            latency.add_metric(
                [grove], list(zip(LATENCY_LABELS, totals, strict=True)), sums["seconds", grove]
            )
        yield latency


def _zeros(counts: Counter[Key]) -> Counter[Key]:
    """Start series at zero, as Prometheus sees no increase in one that first appears at 1."""
    keys: list[Key] = [("restarts",), ("workers",)]
    for grove in (key[1] for key in counts if key[0] == "grove"):
        keys += [(measure, grove) for measure in ("errors", "records", "record_errors", "filled", "unseen")]
        keys += [("reloads", "grove", grove, "loaded"), ("reloads", "grove", grove, "failed")]
        keys.append(("failing", "grove", grove))
    return Counter(dict.fromkeys(keys, 0))


def serve_metrics(host: str, port: int, read_counts: Callable[[], Counter[Key]]) -> WSGIServer:
    registry = CollectorRegistry()
    registry.register(_Collector(read_counts))
    try:
        return start_http_server(port, host, registry)[0]
    except OSError as error:
        raise cannot_listen(host, port, error.strerror, "--metrics-port") from None
