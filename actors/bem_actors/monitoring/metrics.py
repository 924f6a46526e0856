"""The service's Prometheus metrics."""

import time
from collections import OrderedDict
from collections.abc import Collection, Mapping
from typing import get_args

from prometheus_client import CollectorRegistry, Counter, Gauge, Histogram, disable_created_metrics

from bem_actors.monitoring.delta import CameraStatus, MetricsDelta
from bem_schemas.detections import CameraState
from bem_schemas.objects import SceneChange

COUNTERS: dict[str, tuple[str, list[str]]] = {
    "frames": ("Frames that got an event.", ["camera"]),
    "looked_at_frames": ("The sum of the share of each frame that the detector ran on.", ["camera"]),
    "detections": ("Boxes, kept or suppressed.", ["camera", "label", "outcome", "reason"]),
    "object_events": ("Objects that arrived, entered a zone, settled or left.", ["camera", "type"]),
    "scene_changes": ("Switches of lighting, knocks and new views.", ["camera", "change"]),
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
        self._similarity = self._gauge("similarity", "How like its background the last frame was.", "camera")
        self._state = self._gauge("camera_state", "1 for the state that a camera is in.", "camera", "state")
        self._last_frame = self._gauge("last_frame_timestamp_seconds", "When an event last left.", "camera")
        self._lag = self._gauge("consumer_lag_frames", "Frames that have no outcome yet.", "partition")
        self.cameras = self._gauge("cameras", "Cameras that are held in memory.")
        self.detectors = self._gauge("detectors", "Detector actors that are ready.")
        self.ready = self._gauge("ready", "1 while frames are being taken.")
        self._seen: OrderedDict[str, tuple[float, CameraStatus]] = OrderedDict()
        self._series: dict[str, set[tuple[str, ...]]] = {}
        self._lagging: set[int] = set()
        for name, values in START_AT_ZERO.items():
            for value in values:
                self._counters[name].labels(value)

    def add(self, delta: MetricsDelta) -> None:
        for camera, status in delta.cameras.items():
            if status:
                self._show(camera, status)
            elif camera in self._seen:
                self._forget(camera)
        for series, count in delta.counts.items():
            if "camera" not in COUNTERS[series[0]][1] or series[1] in self._seen:
                self._count(series, count)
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

    def forget_silent(self, silent_s: float, keep_at_most: int) -> None:
        """So that the number of series levels off while cameras come and go."""
        for camera, (seen, _) in list(self._seen.items()):
            if time.time() - seen < silent_s and len(self._seen) <= keep_at_most:
                return
            self._forget(camera)

    def forget_all_but(self, partitions: Collection[int]) -> None:
        """A camera that another service took over would look silent here."""
        for camera, (_, status) in list(self._seen.items()):
            if status.partition not in partitions:
                self._forget(camera)

    def _gauge(self, name: str, text: str, *labels: str) -> Gauge:
        return Gauge(f"bem_{name}", text, labels, registry=self.registry)

    def _count(self, series: tuple[str, ...], count: float) -> None:
        name, *labels = series
        (self._counters[name].labels(*labels) if labels else self._counters[name]).inc(count)
        if "camera" in COUNTERS[name][1]:
            self._series[labels[0]].add(series)

    def _show(self, camera: str, status: CameraStatus) -> None:
        _, before = self._seen.pop(camera, (0, None))
        self._seen[camera] = time.time(), status
        if before is None:
            self._series[camera] = set()
            for change in get_args(SceneChange):
                self._count(("scene_changes", camera, change), 0)
        if before is None or before.state != status.state:
            for state in get_args(CameraState):
                self._state.labels(camera, state).set(state == status.state)
        self._last_frame.labels(camera).set_to_current_time()
        if status.similarity is None:
            self._similarity.remove(camera)
        else:
            self._similarity.labels(camera).set(status.similarity)

    def _forget(self, camera: str) -> None:
        del self._seen[camera]
        for name, *labels in self._series.pop(camera):
            self._counters[name].remove(*labels)
        for state in get_args(CameraState):
            self._state.remove(camera, state)
        self._last_frame.remove(camera)
        self._similarity.remove(camera)
