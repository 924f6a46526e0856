"""What a method makes of a frame, in view pixels, before it is worded as messages."""

from dataclasses import dataclass, field
from typing import Literal

from bem.core.boxes import Boxes, Xyxy
from bem_schemas import objects
from bem_schemas.detections import CameraState, SuppressionReason

TrackEventType = Literal["arrived", "entered", "settled", "left"]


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
    on_known_ground: bool = False
    """The memory knows what the place looks like without it."""
    similarity: float = 0.0
    novel: bool = False
    """It differs from a background that its surroundings match."""

    @staticmethod
    def of(boxes: Boxes) -> list["Candidate"]:
        rows = zip(boxes.xyxy.tolist(), boxes.classes.tolist(), boxes.scores.tolist(), strict=True)
        return [Candidate(tuple(box), label, score, score) for box, label, score in rows]


@dataclass(frozen=True, slots=True)
class TrackEvent:
    milestone: TrackEventType
    track_id: int
    label: int
    score: float
    box: Xyxy
    zones: list[str]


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
    happenings: list[TrackEvent] = field(default_factory=list)
    scene_change: SceneChange | None = None
