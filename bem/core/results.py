"""What a method makes of a frame, in view pixels, before it is worded as messages."""

from dataclasses import dataclass, field
from typing import Literal, NamedTuple

from bem.core.arrays import Picture
from bem.core.boxes import Boxes, Xyxy
from bem.core.view import View
from bem_schemas import objects
from bem_schemas.detections import CameraState, SuppressionReason
from bem_schemas.layout import Verdict


class LastFrame(NamedTuple):
    """A camera's newest frame. State of format 1 does not give its id."""

    event_id: str | None
    seq: int
    view: View


@dataclass(slots=True)
class Candidate:
    """A box to report or, with a reason, to publish as suppressed."""

    box: Xyxy
    label: int
    raw_score: float
    score: float
    reason: SuppressionReason | None = None
    track_id: int | None = None
    stationary: bool = False
    carried: bool = False
    hidden_id: str | None = None

    @staticmethod
    def of(boxes: Boxes) -> list[Candidate]:
        rows = zip(boxes.xyxy.tolist(), boxes.classes.tolist(), boxes.scores.tolist(), strict=True)
        return [Candidate(tuple(box), label, score, score) for box, label, score in rows]


Stillness = Literal["returned", "still", "changed", "disturbed", "unknown"]
"""How a box compares with old pictures of its place.

`returned`: it looks exactly as the place did before anything living came there. `still`: exactly as it did a
while ago, but only since something came. `changed`: unlike all of them, while all round it is calm.
`disturbed`: like none of them, but perhaps only through noise, light or a passer-by.
"""


class Resemblance(NamedTuple):
    """A box against the background."""

    similarity: float
    resembles: bool
    """The place is known, and the box is like it."""
    novel: bool
    """The place is known, and the box is unlike it."""
    stillness: Stillness


class Observation(NamedTuple):
    """A box of the detector's, with all that tracks need to know of it."""

    box: Xyxy
    label: int
    score: float
    strong: bool
    """The detector alone would report it."""
    living: bool
    """Its class cannot stay perfectly still."""
    person: bool
    fresh: bool
    """False for a box that is kept from an earlier frame because its place has not changed."""
    background: Resemblance
    mark: Verdict | None = None
    """What an operator has said of it."""


class ObservedFrame(NamedTuple):
    observations: list[Observation]
    preset: int | None
    """None while the camera is blocked or on its way elsewhere."""
    picture: Picture
    """In grey, at FINE view pixels to one."""
    bounds: Xyxy
    full_pass: bool


@dataclass(frozen=True, slots=True)
class TrackEvent:
    type: objects.ObjectEventType
    track_id: int
    label: int
    score: float
    box: Xyxy
    zones: list[str]
    dwell_s: float | None
    line: str | None
    direction: objects.Direction | None


@dataclass(frozen=True, slots=True)
class PlaceEvent:
    type: Literal["hidden", "revealed"]
    hidden_id: str
    label: str
    score: float
    box: Xyxy
    crop: bytes
    hidden_s: float | None = None
    track_id: int | None = None


@dataclass(frozen=True, slots=True)
class SceneChange:
    """A scene change. `shift` is how far the picture moved, in view pixels."""

    change: objects.SceneChange
    shift: tuple[float, float] | None = None


@dataclass(slots=True)
class FrameResult:
    candidates: list[Candidate]
    state: CameraState = "ready"
    similarity: float | None = None
    events: list[TrackEvent | PlaceEvent] = field(default_factory=list)
    scene_change: SceneChange | None = None
