"""The view: a frame scaled and padded as the detector sees it. The gate and the memory work in it."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import lru_cache

import numpy as np

from bem.core.arrays import Array

CELL = 8
"""View pixels to one cell of the feature grid."""
THUMB = 4
"""View pixels to one pixel of the gate's thumbnail."""
FINE = 2
"""View pixels to one pixel of the pictures that the background keeps."""


@dataclass(frozen=True, slots=True)
class View:
    """Sizes are (width, height). The scaled picture lies at `offset` within `size`."""

    frame: tuple[int, int]
    scaled: tuple[int, int]
    offset: tuple[int, int]
    size: tuple[int, int]

    @property
    def grid(self) -> tuple[int, int]:
        """Rows and columns of cells."""
        return self.size[1] // CELL, self.size[0] // CELL

    @property
    def area(self) -> int:
        return self.size[0] * self.size[1]

    @property
    def bounds(self) -> tuple[int, int, int, int]:
        """The picture as a box."""
        return (*self.offset, self.offset[0] + self.scaled[0], self.offset[1] + self.scaled[1])

    @property
    def scale(self) -> float:
        return max(self.scaled) / max(self.frame)

    def to_frame(self, xyxy: Array) -> Array:
        """Boxes in view pixels to boxes in frame pixels, clipped to the frame."""
        return np.minimum(np.maximum((xyxy - self.offset * 2) / self.scale, 0), self.frame * 2)

    def from_frame(self, xyxy: Array) -> Array:
        return xyxy * self.scale + self.offset * 2

    def to_shares(self, box: Sequence[float]) -> tuple[float, float, float, float]:
        """A box in view pixels as shares of the frame's width and height."""
        (x, y), (width, height) = self.offset, self.scaled
        return (box[0] - x) / width, (box[1] - y) / height, (box[2] - x) / width, (box[3] - y) / height

    def from_shares(self, box: Sequence[float]) -> tuple[float, float, float, float]:
        (x, y), (width, height) = self.offset, self.scaled
        return box[0] * width + x, box[1] * height + y, box[2] * width + x, box[3] * height + y


@lru_cache(maxsize=256)
def fit(width: int, height: int, imgsz: int, stride: int) -> View:
    """Scale the long side to `imgsz` and pad evenly to a multiple of `stride`, as Ultralytics does."""
    scale = imgsz / max(width, height)
    scaled = max(round(width * scale), 1), max(round(height * scale), 1)
    pad_x, pad_y = -scaled[0] % stride, -scaled[1] % stride
    return View((width, height), scaled, (pad_x // 2, pad_y // 2), (scaled[0] + pad_x, scaled[1] + pad_y))
