"""What a lane's actors hand to one another."""

from dataclasses import dataclass, field
from typing import NamedTuple

from bem.detectors.interface import InferenceRequest
from bem.errors import UnreadableFrame
from bem.gate import GateResult
from bem_actors.monitoring.delta import Tally
from bem_schemas import Command

Offsets = dict[tuple[str, int], int]
"""The next offset to read, by topic and partition."""


class Seat(NamedTuple):
    """Order and state belong to a camera within a partition."""

    partition: int
    camera_id: str


class Restore(NamedTuple):
    seat: Seat
    parts: dict[str, bytes]


class Observe(NamedTuple):
    seat: Seat
    look: GateResult
    job: int | None
    """Its place among the batch's jobs."""


class Obey(NamedTuple):
    seat: Seat
    command: Command


class Save(NamedTuple):
    seat: Seat


class Drop(NamedTuple):
    seat: Seat


Step = Restore | Observe | Obey | Save | Drop


class Outgoing(NamedTuple):
    topic: str
    key: bytes | None
    value: bytes
    partition: int | None = None
    """Unset: by the key."""


@dataclass(slots=True)
class Batch:
    """All that follows from some consecutive records of each partition."""

    number: int
    steps: dict[int, list[Step]] = field(default_factory=dict)
    """By memory actor."""
    jobs: dict[str, InferenceRequest] = field(default_factory=dict)
    """By event id."""
    outgoing: list[Outgoing] = field(default_factory=list)
    """What the source itself has to publish."""
    offsets: Offsets = field(default_factory=dict)
    timestamps_ms: list[int] = field(default_factory=list)
    tally: Tally = field(default_factory=Tally)


class DetectorRefused(Exception):
    """The detector could not read frames that the gate had passed. Later looks build on those."""

    def __init__(self, errors: dict[str, UnreadableFrame]) -> None:
        super().__init__(errors)
        self.errors = errors
