"""What the gate tells the memory about a frame."""

from dataclasses import dataclass
from typing import Literal

from bem.core.arrays import Array, FrameImage, Picture
from bem.core.given import GivenBoxes
from bem.core.view import View
from bem.detectors.interface import Canvas

Pass = Literal["full", "partial", "unchanged", "deferred"]
"""`deferred`: only things that were already moving have moved, and they were looked at a moment ago."""


@dataclass(frozen=True, slots=True)
class GateResult:
    event_id: str
    seq: int
    ts_ms: int
    view: View
    kind: Pass
    builds_on: str | None = None
    """The last frame that went to the detector. None for a full pass, which needs no history."""
    thumbnail: Picture | None = None
    """The view in grey, unless it is unchanged."""
    canvas: Canvas | None = None
    changed: Array | None = None
    """For a partial pass, the cells that differ from when they were last looked at."""
    image: FrameImage | None = None
    """The frame itself, for the method that needs its pixels."""
    given: GivenBoxes | None = None
    """The boxes that came with the frame. They are of the whole picture, whatever the kind of pass."""

    @property
    def share(self) -> float:
        """How much of the view the detector ran on."""
        if self.canvas is None:
            return float(self.kind == "full")
        return self.canvas.size[0] * self.canvas.size[1] / (self.view.size[0] * self.view.size[1])
