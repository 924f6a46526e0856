"""What a lane's actors hand to one another."""

from dataclasses import dataclass, field
from typing import NamedTuple

from bem.detectors.interface import InferenceRequest
from bem.errors import UnreadableFrame
from bem.gate import GateResult
from bem_actors.monitoring.delta import MetricsDelta
from bem_schemas import CameraEvent, Command

Offsets = dict[tuple[str, int], int]
"""The next offset to read, by topic and partition."""


class CameraKey(NamedTuple):
    """A camera, and the partition that holds its state."""

    partition: int
    camera_id: str


class Restore(NamedTuple):
    camera_key: CameraKey
    chunks: dict[str, bytes]


class Observe(NamedTuple):
    camera_key: CameraKey
    gate_result: GateResult
    request: int | None
    """Its place among the batch's requests."""


class ApplyCommand(NamedTuple):
    camera_key: CameraKey
    command: Command
    ts_ms: int


class Announce(NamedTuple):
    """It goes through the camera's memory, and so keeps its place among the camera's other events."""

    camera_key: CameraKey
    event: CameraEvent


class Save(NamedTuple):
    camera_key: CameraKey


class Drop(NamedTuple):
    camera_key: CameraKey


Step = Restore | Observe | ApplyCommand | Announce | Save | Drop


class OutputRecord(NamedTuple):
    topic: str
    key: bytes | None
    value: bytes | None
    """None deletes the key from the state topic."""
    partition: int | None = None
    """Unset: by the key."""


@dataclass(slots=True)
class LaneBatch:
    """All that follows from some consecutive records of each partition."""

    number: int
    steps: dict[int, list[Step]] = field(default_factory=dict)
    """By memory actor."""
    requests: dict[str, InferenceRequest] = field(default_factory=dict)
    """By event id."""
    output: list[OutputRecord] = field(default_factory=list)
    """What the source itself has to publish."""
    offsets: Offsets = field(default_factory=dict)
    timestamps_ms: list[int] = field(default_factory=list)
    metrics: MetricsDelta = field(default_factory=MetricsDelta)


class DetectorRefused(Exception):
    """The detector could not read frames that the gate had passed. Later passes build on those."""

    def __init__(self, errors: dict[str, UnreadableFrame]) -> None:
        super().__init__(errors)
        self.errors = errors
