"""What an actor has to tell the supervisor. It travels with a batch, and counts once that is committed."""

from collections import defaultdict
from dataclasses import dataclass, field
from typing import NamedTuple

from bem_schemas import FrameEvent, ObjectEvent, SceneEvent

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
    cameras: dict[str, CameraStatus | None] = field(default_factory=dict)
    """None for a camera that was told to forget."""
    notes: list[str] = field(default_factory=list)
    """Lines for the log."""
    need_full_pass: set[tuple[int, str]] = field(default_factory=set)
    """For the source: cameras whose memory has lost the picture that their gate builds on."""

    def count(self, *series: str, by: float = 1) -> None:
        self.counts[series] += by

    def observe(self, value: float, *series: str) -> None:
        self.samples[series].append(value)

    def add_frame(self, partition: int, event: FrameEvent, objects: list[ObjectEvent | SceneEvent]) -> None:
        camera = event.camera_id
        self.cameras[camera] = CameraStatus(partition, event.state, event.similarity)
        self.count("frames", camera)
        self.count("looked_at_frames", camera, by=event.looked_at)
        for kept in event.detections:
            self.count("detections", camera, kept.label, "kept", "none")
        for suppressed in event.suppressed:
            self.count("detections", camera, suppressed.label, "suppressed", suppressed.reason)
        for message in objects:
            if isinstance(message, SceneEvent):
                self.count("scene_changes", camera, message.change)
            else:
                self.count("object_events", camera, message.type)

    def merge(self, later: "MetricsDelta") -> None:
        for series, count in later.counts.items():
            self.counts[series] += count
        for series, values in later.samples.items():
            self.samples[series] += values
        self.cameras |= later.cameras
        self.notes += later.notes
        self.need_full_pass |= later.need_full_pass
