"""The metrics that have a camera's label. They come and go with the camera, which bounds their number."""

import time
from collections import OrderedDict
from collections.abc import Collection, Mapping
from dataclasses import dataclass, field
from typing import get_args

from prometheus_client import CollectorRegistry, Counter, Gauge

from bem_actors.monitoring.delta import CameraStatus, MetricsDelta, Series
from bem_schemas.detections import CameraState
from bem_schemas.objects import SceneChange

COUNTERS: dict[str, tuple[str, list[str]]] = {
    "frames": ("Frames that got an event.", []),
    "looked_at_frames": ("The sum of the share of each frame that the detector ran on.", []),
    "detections": ("Boxes, kept or suppressed.", ["label", "outcome", "reason"]),
    "object_events": ("Objects that arrived, entered a zone, left, and so on.", ["type"]),
    "scene_changes": ("Switches of lighting, knocks and new views.", ["change"]),
    "hidden": ("Places that began to be suppressed.", []),
    "revealed": ("Suppressed things that turned out to be alive.", []),
}
GAUGES: dict[str, tuple[str, list[str]]] = {
    "similarity": ("How like its background the last frame was.", []),
    "camera_state": ("1 for the state that a camera is in.", ["state"]),
    "last_frame_timestamp_seconds": ("When an event last left.", []),
    "camera_offline": ("1 while a camera is offline.", []),
    "camera_frozen": ("1 while a camera repeats one picture.", []),
    "occupancy": (
        "Objects that have arrived and not left. No zone means the whole picture.",
        ["zone", "label"],
    ),
}
# A series that first appears at 1 shows no increase, so rare events start at 0.
START_AT_ZERO = [("hidden",), ("revealed",), *(("scene_changes", change) for change in get_args(SceneChange))]
MOST_EMPTY_PLACES = 64
"""Of a camera's pairs of zone and label, so many go on showing 0."""


@dataclass(slots=True)
class ShownCamera:
    partition: int
    seen_at: float = 0
    state: str = ""
    series: set[Series] = field(default_factory=set)
    occupancy: dict[tuple[str, str], int] = field(default_factory=dict)
    """The longest empty first."""


class CameraSeries:
    def __init__(self, registry: CollectorRegistry) -> None:
        self._counters = {
            name: Counter(f"bem_{name}", text, ["camera", *labels], registry=registry)
            for name, (text, labels) in COUNTERS.items()
        }
        self._gauges = {
            name: Gauge(f"bem_{name}", text, ["camera", *labels], registry=registry)
            for name, (text, labels) in GAUGES.items()
        }
        self._shown: OrderedDict[str, ShownCamera] = OrderedDict()

    def add(self, delta: MetricsDelta) -> None:
        for camera in delta.forgotten & self._shown.keys():
            self._forget(camera)
        for camera, status in delta.cameras.items():
            self._show_frame(camera, status)
        for camera, (partition, health) in delta.health.items():
            self._show(camera, partition)
            self._set(health == "offline", "camera_offline", camera)
            self._set(health == "frozen", "camera_frozen", camera)
        for camera in delta.occupancy.keys() & self._shown.keys():
            self._show_occupancy(camera, delta.occupancy[camera])
        for series, count in delta.counts.items():
            if series[0] in COUNTERS and series[1] in self._shown:
                self._count(count, *series)

    def forget_silent(self, silent_s: float, keep_at_most: int) -> None:
        for camera, shown in list(self._shown.items()):
            if time.time() - shown.seen_at < silent_s and len(self._shown) <= keep_at_most:
                return
            self._forget(camera)

    def forget_all_but(self, partitions: Collection[int]) -> None:
        """A camera that another service took over would look silent here."""
        for camera, shown in list(self._shown.items()):
            if shown.partition not in partitions:
                self._forget(camera)

    def _show(self, camera: str, partition: int) -> ShownCamera:
        if camera not in self._shown:
            self._shown[camera] = ShownCamera(partition)
            for name, *labels in START_AT_ZERO:
                self._count(0, name, camera, *labels)
            for name in ("camera_offline", "camera_frozen"):
                self._set(0, name, camera)
        self._shown.move_to_end(camera)
        shown = self._shown[camera]
        shown.partition, shown.seen_at = partition, time.time()
        return shown

    def _show_frame(self, camera: str, status: CameraStatus) -> None:
        shown = self._show(camera, status.partition)
        if shown.state != status.state:
            shown.state = status.state
            for state in get_args(CameraState):
                self._set(state == status.state, "camera_state", camera, state)
        self._set(shown.seen_at, "last_frame_timestamp_seconds", camera)
        if status.similarity is None:
            self._remove("similarity", camera)
        else:
            self._set(status.similarity, "similarity", camera)

    def _show_occupancy(self, camera: str, counts: Mapping[tuple[str, str], int]) -> None:
        shown = self._shown[camera].occupancy
        for place, count in (dict.fromkeys(shown, 0) | dict(counts)).items():
            if shown.get(place) != count:
                shown.pop(place, None)
                shown[place] = count
                self._set(count, "occupancy", camera, *place)
        for place in [place for place, count in shown.items() if not count][:-MOST_EMPTY_PLACES]:
            del shown[place]
            self._remove("occupancy", camera, *place)

    def _count(self, count: float, name: str, *labels: str) -> None:
        self._counters[name].labels(*labels).inc(count)
        self._shown[labels[0]].series.add((name, *labels))

    def _set(self, value: float, name: str, *labels: str) -> None:
        self._gauges[name].labels(*labels).set(value)
        self._shown[labels[0]].series.add((name, *labels))

    def _remove(self, name: str, *labels: str) -> None:
        (self._gauges if name in GAUGES else self._counters)[name].remove(*labels)
        self._shown[labels[0]].series.discard((name, *labels))

    def _forget(self, camera: str) -> None:
        for series in list(self._shown[camera].series):
            self._remove(*series)
        del self._shown[camera]
