"""Finds the movers that are too small for the view's scale, and chooses a larger one for them."""

from typing import NamedTuple

import cv2
import numpy as np

from bem.core.arrays import Array, Picture
from bem.core.view import CELL, View
from bem.detectors.interface import Canvas
from bem.gate.packing import Region, pack, regions

MAGNIFYING = (1.5, 2.0, 3.0, 4.0, 6.0)
SMALL_HEIGHT, MAGNIFIED_HEIGHT = 32, 48
"""In the model's pixels: what is under the first is magnified to the second, if the frame has the detail."""
LEAST_HEIGHT = 18
"""In the frame's pixels: nothing smaller is found, at any scale."""
CROWD_SHARE = 0.2
"""Where blobs cover more of the view, small people merge with large ones and cannot be measured."""


class Mover(NamedTuple):
    box: Region
    height: int
    """Of its tallest piece. Cells join neighbours into one blob that the finer pixels still keep apart."""


def find_movers(objects: Array, pixels: Picture) -> list[Mover]:
    """`objects` are cells, and `pixels` is a finer mask of what differs."""
    count, cell_labels, stats, _ = cv2.connectedComponentsWithStats(objects.view(np.uint8))
    per_cell = len(pixels) // len(objects)
    _, pixel_labels, pieces, _ = cv2.connectedComponentsWithStats(pixels)
    rows, columns = np.divmod(np.flatnonzero(pixels), pixels.shape[1])
    heights = np.zeros(count, np.int32)
    blobs = cell_labels[rows // per_cell, columns // per_cell]
    np.maximum.at(heights, blobs, pieces[:, cv2.CC_STAT_HEIGHT].take(pixel_labels[rows, columns].astype(int)))
    boxes = ((x, y, x + width, y + height) for x, y, width, height in (stats[1:, :4] * CELL).tolist())
    return list(map(Mover, boxes, (heights[1:] * (CELL // per_cell)).tolist(), strict=True))


def is_crowd(objects: Array) -> bool:
    return bool(np.count_nonzero(objects) > CROWD_SHARE * objects.size)


def can_magnify(view: View) -> bool:
    return MAGNIFYING[0] * view.scale < 1.01


def too_small(movers: list[Mover], view: View) -> list[Mover]:
    """Those that the view's scale would lose, and that are not pieces of a large one."""
    large = [_grown(mover.box, 1, view) for mover in movers if mover.height >= 2 * SMALL_HEIGHT]
    small = (mover for mover in movers if LEAST_HEIGHT * view.scale <= mover.height < SMALL_HEIGHT)
    return [mover for mover in small if not any(_holds(box, mover) for box in large)]


def cells_of(movers: list[Mover], view: View) -> Array:
    cells = np.zeros(view.grid, bool)
    for left, top, right, bottom in (mover.box for mover in movers):
        cells[top // CELL : bottom // CELL, left // CELL : right // CELL] = True
    return cells


def magnified(small: list[Mover], view: View, stride: int) -> Canvas | None:
    """Small movers at up to the frame's own resolution, or at less if the canvas would be too large."""
    usable = [scale for scale in MAGNIFYING if scale * view.scale < 1.01]
    if not small or not (parts := regions(cells_of(small, view), context=1)):
        return None
    heights = [min(mover.height for mover in small if _holds(part, mover)) for part in parts]
    wanted = [next((s for s in usable if s * height >= MAGNIFIED_HEIGHT), usable[-1]) for height in heights]
    for most in (scale for scale in reversed(usable) if scale <= max(wanted)):
        if canvas := pack(parts, view.size, stride, [min(s, most) for s in wanted]):
            return canvas
    return None


def _holds(region: Region, mover: Mover) -> bool:
    left, top, right, bottom = mover.box
    return region[0] <= (left + right) / 2 < region[2] and region[1] <= (top + bottom) / 2 < region[3]


def _grown(box: Region, cells: int, view: View) -> Region:
    (left, top, right, bottom), margin, (width, height) = box, cells * CELL, view.size
    return (
        max(left - margin, 0),
        max(top - margin, 0),
        min(right + margin, width),
        min(bottom + margin, height),
    )
