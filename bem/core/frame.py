"""A frame on its way in."""

from dataclasses import dataclass

from bem.core.arrays import FrameImage
from bem.core.given import GivenBoxes


@dataclass(frozen=True, slots=True)
class Frame:
    """`image` is a JPEG or PNG file's bytes, or a picture that is already decoded."""

    camera_id: str
    event_id: str
    seq: int
    ts_ms: int
    image: FrameImage
    boxes: GivenBoxes | None = None
    """What another detector found in it. Ours then does not look."""
