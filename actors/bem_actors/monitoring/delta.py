"""What an actor has to tell the supervisor. It travels with a batch, and counts once that is committed."""

from collections import defaultdict
from dataclasses import dataclass, field
from typing import NamedTuple

from bem_schemas import FrameEvent, ObjectEvent, SceneEvent, SuppressionEvent
from bem_schemas.objects import Sighting

Series = tuple[str, ...]
"""A metric's name without `bem_`, then its label values."""


class CameraStatus(NamedTuple):
    partition: int
    state: str
    similarity: float | None


@dataclass(slots=True)
class MetricsDelta:
    counts: defaultdict[Series, float] = field(default_factory=lambda: defaultdict(float))
    samples: defaultdict[Series, list[float]] = field(default_factory=lambda: defaultdict(list))
    cameras: dict[str, CameraStatus] = field(default_factory=dict)
    """Those that had a frame."""
    health: dict[str, tuple[int, str]] = field(default_factory=dict)
    """By camera: its partition, and whether it is online, frozen or offline."""
    occupancy: dict[str, dict[tuple[str, str], int]] = field(default_factory=dict)
    """By camera, and then by zone and label."""
    forgotten: set[str] = field(default_factory=set)
    """Cameras that were told to forget. What the tables above say of one came after that."""
    notes: list[str] = field(default_factory=list)
    """Lines for the log."""
    need_full_pass: set[tuple[int, str]] = field(default_factory=set)
    """For the source: cameras whose memory has lost the picture that their gate builds on."""

    def count(self, *series: str, by: float = 1) -> None:
        self.counts[series] += by

    def observe(self, value: float, *series: str) -> None:
        self.samples[series].append(value)

    def add_frame(self, partition: int, event: FrameEvent) -> None:
        camera = event.camera_id
        self.cameras[camera] = CameraStatus(partition, event.state, event.similarity)
        self.count("frames", camera)
        self.count("looked_at_frames", camera, by=event.looked_at)
        for kept in event.detections:
            self.count("detections", camera, kept.label, "kept", "none")
        for suppressed in event.suppressed:
            self.count("detections", camera, suppressed.label, "suppressed", suppressed.reason)

    def add_sighting(self, message: Sighting) -> None:
        if isinstance(message, SceneEvent):
            self.count("scene_changes", message.camera_id, message.change)
        elif isinstance(message, SuppressionEvent):
            self.count(message.type, message.camera_id)
        elif isinstance(message, ObjectEvent):
            self.count("object_events", message.camera_id, message.type)

    def forget(self, camera: str) -> None:
        self.forgotten.add(camera)
        for table in (self.cameras, self.health, self.occupancy):
            table.pop(camera, None)

    def merge(self, later: MetricsDelta) -> None:
        for series, count in later.counts.items():
            self.counts[series] += count
        for series, values in later.samples.items():
            self.samples[series] += values
        for camera in later.forgotten:
            self.forget(camera)
        self.cameras |= later.cameras
        self.health |= later.health
        self.occupancy |= later.occupancy
        self.notes += later.notes
        self.need_full_pass |= later.need_full_pass
