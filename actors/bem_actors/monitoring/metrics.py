"""The service's Prometheus metrics."""

from collections.abc import Mapping

from prometheus_client import CollectorRegistry, Counter, Gauge, Histogram, disable_created_metrics

from bem_actors.monitoring.camera_series import CameraSeries
from bem_actors.monitoring.delta import MetricsDelta

COUNTERS: dict[str, tuple[str, list[str]]] = {
    "dead_letters": ("Records that got no event.", ["reason"]),
    "commands": ("Operators' commands that were answered.", ["status"]),
    "restarts": ("Recoveries of a lane, and detectors replaced.", ["actor"]),
    "state_set_aside": ("Parts of stored state that were damaged or did not fit.", ["reason"]),
    "camera_moves": ("Cameras that turned up on another partition.", []),
}
SECONDS = (0.005, 0.01, 0.025, 0.05, 0.1, 0.15, 0.2, 0.3, 0.5, 1, 2.5, 5, 15, 60, 300, 3600)
HISTOGRAMS: dict[str, tuple[str, list[str], tuple[float, ...]]] = {
    "batch_size_frames": ("Frames in a detector's batch.", [], (1, 2, 4, 8, 16, 32, 64, 128, 256)),
    "stage_seconds": ("A batch's time in each stage.", ["stage"], (0.001, 0.0025, *SECONDS[:-3])),
    "latency_seconds": ("From a frame's record timestamp to its commit.", [], SECONDS),
}
# A series that first appears at 1 shows no increase, so rare events start at 0.
START_AT_ZERO = {
    "restarts": ("lane", "detector"),
    "commands": ("done", "needs_confirmation", "refused"),
    "state_set_aside": ("damaged", "version", "model", "settings", "error"),
    "dead_letters": (
        *("no_key", "bad_key", "bad_header", "bad_command", "too_large", "too_many_cameras"),
        *("empty", "not_an_image", "too_many_pixels", "corrupt", "crashes_detector", "skipped", "expired"),
        *("not_json", "bad_field", "bad_boxes", "internal_error"),
    ),
}


class Metrics:
    def __init__(self) -> None:
        disable_created_metrics()  # type: ignore[no-untyped-call]
        self.registry = CollectorRegistry()
        self._counters = {
            name: Counter(f"bem_{name}", text, labels, registry=self.registry)
            for name, (text, labels) in COUNTERS.items()
        }
        self._histograms = {
            name: Histogram(f"bem_{name}", text, labels, buckets=buckets, registry=self.registry)
            for name, (text, labels, buckets) in HISTOGRAMS.items()
        }
        self.by_camera = CameraSeries(self.registry)
        self._lag = self._gauge("consumer_lag_frames", "Frames that have no outcome yet.", "partition")
        self.cameras = self._gauge("cameras", "Cameras that are held in memory.")
        self.detectors = self._gauge("detectors", "Detector actors that are ready.")
        self.ready = self._gauge("ready", "1 while frames are being taken.")
        self._lagging: set[int] = set()
        for name, values in START_AT_ZERO.items():
            for value in values:
                self._counters[name].labels(value)

    def add(self, delta: MetricsDelta) -> None:
        self.by_camera.add(delta)
        for (name, *labels), count in delta.counts.items():
            if counter := self._counters.get(name):
                (counter.labels(*labels) if labels else counter).inc(count)
        for (name, *labels), values in delta.samples.items():
            histogram = self._histograms[name].labels(*labels) if labels else self._histograms[name]
            for value in values:
                histogram.observe(value)

    def set_lag(self, lag: Mapping[int, int]) -> None:
        for partition in self._lagging - lag.keys():
            self._lag.remove(partition)
        for partition, frames in lag.items():
            self._lag.labels(partition).set(frames)
        self._lagging = set(lag)

    def _gauge(self, name: str, text: str, *labels: str) -> Gauge:
        return Gauge(f"bem_{name}", text, labels, registry=self.registry)
