"""Turns changed cells into rectangles with context, packed on a small canvas."""

from collections.abc import Sequence
from functools import lru_cache
from math import ceil, prod

import cv2
import numpy as np

from bem.core.arrays import Array
from bem.core.view import CELL
from bem.detectors.interface import Canvas, Tile
from bem.media.pictures import Size

CONTEXT = 3
"""Cells of unchanged picture round each change."""
SPECK, TWITCH = 1, 16
SLIGHT_SHARE = 0.05
MOST_REGIONS = 24
WORTH_PACKING = 0.75
"""A canvas over this share of the view saves too little to pay for its lost context."""
SHAPES = (
    *((128, 128), (160, 192), (224, 224), (288, 256), (384, 256), (416, 384), (480, 448)),
    *((160, 384), (224, 384), (288, 384), (288, 448), (256, 640), (640, 288)),
)
"""Of canvases, squarish and then long. They are few, since each costs a compiled model: time and memory."""
SHAPES_VIEW = 384, 640
"""Its short and long side. For a view that is larger both ways, the shapes grow in proportion."""

Region = tuple[int, int, int, int]
"""Left, top, right, bottom in view pixels."""


def changed_objects(changed: Array, foreground: Array, slight_too: bool) -> Array:
    """The whole of each blob that has changed. A slight change is a speck, or a twitch of something large."""
    count, numbered = cv2.connectedComponents((changed | foreground).view(np.uint8))
    labels = np.asarray(numbered, np.int32)
    changes = np.bincount(labels[changed], minlength=count)
    least = 0 if slight_too else np.clip(SLIGHT_SHARE * np.bincount(labels.ravel()), SPECK, TWITCH)
    return (changes > least).take(labels)


def regions(cells: Array, context: int = CONTEXT) -> list[Region] | None:
    """Rectangles that hold the cells with their context and do not overlap. None if there are too many."""
    mask = cv2.dilate(cells.view(np.uint8), np.ones((2 * context + 1,) * 2, np.uint8))
    while True:
        contours, _ = cv2.findContours(mask, cv2.RETR_EXTERNAL, cv2.CHAIN_APPROX_SIMPLE)
        if len(contours) > MOST_REGIONS:
            return None
        rectangles = [cv2.boundingRect(contour) for contour in contours]
        if cv2.countNonZero(mask) == sum(width * height for _, _, width, height in rectangles):
            return [(x * CELL, y * CELL, (x + w) * CELL, (y + h) * CELL) for x, y, w, h in rectangles]
        for x, y, width, height in rectangles:
            mask[y : y + height, x : x + width] = 1


@lru_cache(maxsize=256)
def shapes_for(view_size: Size, stride: int) -> tuple[Size, ...]:
    """The canvases that are worth using in place of this view, smallest first."""
    scale = max(min(np.divide(sorted(view_size), SHAPES_VIEW)), 1)
    shapes = (
        (_round_up(width * scale, stride), _round_up(height * scale, stride)) for width, height in SHAPES
    )
    fitting = (shape for shape in shapes if shape[0] <= view_size[0] and shape[1] <= view_size[1])
    return tuple(
        sorted((each for each in fitting if prod(each) <= WORTH_PACKING * prod(view_size)), key=prod)
    )


def pack(parts: list[Region], view_size: Size, stride: int, scales: Sequence[float] = ()) -> Canvas | None:
    """The smallest canvas that holds the regions at their scales, or None if it would not be worth it."""
    factors = scales or [1] * len(parts)
    sizes = [
        (_round_up((right - left) * scale, CELL), _round_up((bottom - top) * scale, CELL))
        for (left, top, right, bottom), scale in zip(parts, factors, strict=True)
    ]
    order = sorted(range(len(parts)), key=lambda index: (-sizes[index][1], parts[index]))
    sizes = [sizes[index] for index in order]
    widest, tallest = max(width for width, _ in sizes), sizes[0][1]
    needed = sum(width * height for width, height in sizes)
    for size in shapes_for(view_size, stride):
        if size[0] >= widest and size[1] >= tallest and prod(size) >= needed:
            places = _shelve(sizes, size[0])
            if all(y + height <= size[1] for (_, y), (_, height) in zip(places, sizes, strict=True)):
                break
    else:
        return None
    parts = [parts[index] for index in order]
    if len(parts) == 1:
        parts = [_filling(parts[0], size, factors[0], view_size)]
    tiles = (Tile(x, y, x2 - x, y2 - y, *place) for (x, y, x2, y2), place in zip(parts, places, strict=True))
    return Canvas(size, tuple(tiles), tuple(scales[index] for index in order) if scales else ())


def _round_up(pixels: float, step: int) -> int:
    return ceil(pixels / step) * step


def _shelve(sizes: list[Size], width: int) -> list[tuple[int, int]]:
    """Place each rectangle, in turn, as high as it fits."""
    skyline = [0] * (width // CELL)
    edges = [0]
    places = []
    for own_width, height in sizes:
        span = own_width // CELL
        y, x = min((max(skyline[x : x + span]), x) for x in edges if x + span <= len(skyline))
        skyline[x : x + span] = [y + height] * span
        edges.append(x + span)
        places.append((x * CELL, y))
    return places


def _filling(part: Region, size: Size, scale: float, view_size: Size) -> Region:
    """A lone region grown to fill its canvas: more context at no cost."""
    sides = [min(int(size[axis] / scale) // CELL * CELL, view_size[axis]) for axis in (0, 1)]
    x, y = (
        min(max((part[axis] + part[axis + 2] - side) // 2 // CELL * CELL, 0), view_size[axis] - side)
        for axis, side in enumerate(sides)
    )
    return x, y, x + sides[0], y + sides[1]
