"""What a method makes of a frame, in view pixels, before it is worded as messages."""

from dataclasses import dataclass, field
from typing import Literal

from bem.boxes import Boxes, Xyxy
from bem_schemas.detections import CameraState, SuppressionReason
from bem_schemas.objects import SceneChange

Milestone = Literal["arrived", "entered", "settled", "left"]


@dataclass(slots=True)
class Finding:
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
    def of(boxes: Boxes) -> list["Finding"]:
        rows = zip(boxes.xyxy.tolist(), boxes.classes.tolist(), boxes.scores.tolist(), strict=True)
        return [Finding(tuple(box), label, score, score) for box, label, score in rows]


@dataclass(frozen=True, slots=True)
class Happening:
    milestone: Milestone
    track_id: int
    label: int
    score: float
    box: Xyxy
    zones: list[str]


@dataclass(frozen=True, slots=True)
class Upheaval:
    """A scene change. `shift` is how far the picture moved, in view pixels."""

    change: SceneChange
    shift: tuple[float, float] | None = None


@dataclass(slots=True)
class Judgement:
    findings: list[Finding]
    state: CameraState = "ready"
    similarity: float | None = None
    happenings: list[Happening] = field(default_factory=list)
    upheaval: Upheaval | None = None
