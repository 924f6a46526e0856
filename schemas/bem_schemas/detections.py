"""Messages on `bem.detections`."""

from typing import Literal

from pydantic import BaseModel, Field

from bem_schemas.base import Box, Message

CameraState = Literal["warming_up", "ready", "relearning"]
SuppressionReason = Literal["background", "duplicate", "ignored", "size"]


class ScoredBox(BaseModel):
    """A box with its score before and after the memory."""

    label: str
    score: float = Field(description="The score after rescoring.")
    raw_score: float = Field(description="The detector's own score when it last saw the object.")
    box: Box


class Detection(ScoredBox):
    """An object that is reported."""

    track_id: int | None = Field(default=None, description="Stable for one object within a camera.")
    stationary: bool = False
    carried: bool = Field(default=False, description="The detector missed it here; its track placed it.")
    zones: list[str] = Field(default_factory=list, description="The camera's zones that it stands in.")


class Suppressed(ScoredBox):
    """A box that the detector alone would have reported."""

    reason: SuppressionReason
    hidden_id: str | None = Field(
        default=None, description="For `background`: the hidden place, once announced."
    )


class FrameEvent(Message):
    """The outcome of one readable frame."""

    event_id: str = Field(description="Where the frame is: topic/partition/offset.")
    camera_id: str
    seq: int = Field(description="The frame's `seq` header, else its offset.")
    ts_ms: int = Field(description="The frame's `ts_ms` header, else its record's timestamp.")
    width: int
    height: int
    state: CameraState
    similarity: float | None = Field(description="How like its remembered background the frame is.")
    looked_at: float = Field(default=1.0, description="The share of the picture that the detector ran on.")
    detections: list[Detection]
    suppressed: list[Suppressed]
