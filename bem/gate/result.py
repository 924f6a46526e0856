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
    rescaled: Canvas | None = None
    """Small movers at a larger scale, which are looked at besides."""
    image: FrameImage | None = None
    """The frame itself, for the method that needs its pixels."""
    given: GivenBoxes | None = None
    """The boxes that came with the frame. They are of the whole picture, whatever the kind of pass."""

    @property
    def share(self) -> float:
        """The pixels that the detector ran on, as a share of the view's, and at most one."""
        if self.kind != "partial" or self.canvas is None:
            return float(self.kind == "full")
        area = self.canvas.area + (self.rescaled.area if self.rescaled else 0)
        return min(area / self.view.area, 1.0)
