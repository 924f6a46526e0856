"""Turns changed cells into rectangles with context, packed on a small canvas."""

import cv2
import numpy as np

from bem.core.arrays import Array
from bem.core.view import CELL
from bem.detectors.interface import Canvas, Tile

CONTEXT = 3
"""Cells of unchanged picture round each change."""
SPECK, TWITCH = 1, 16
SLIGHT_SHARE = 0.05
MOST_REGIONS = 24
WORTH_PACKING = 0.75
"""A canvas over this share of the view saves too little to pay for its lost context."""
SIDES = (128, 192, 256, 320, 384, 480, 640, 768, 1024, 1280, 1536, 2048)

Region = tuple[int, int, int, int]
"""Left, top, right, bottom in view pixels."""


def changed_objects(changed: Array, foreground: Array, slight_too: bool) -> Array:
    """The whole of each blob that has changed. A slight change is a speck, or a twitch of something large."""
    count, labels = cv2.connectedComponents((changed | foreground).view(np.uint8))
    changes = np.bincount(labels[changed], minlength=count)
    least = 0 if slight_too else np.clip(SLIGHT_SHARE * np.bincount(labels.ravel()), SPECK, TWITCH)
    return (changes > least).take(np.asarray(labels, np.int32))


def regions(cells: Array) -> list[Region] | None:
    """Rectangles that hold the cells with their context and do not overlap. None if there are too many."""
    mask = cv2.dilate(cells.view(np.uint8), np.ones((2 * CONTEXT + 1,) * 2, np.uint8))
    while True:
        contours, _ = cv2.findContours(mask, cv2.RETR_EXTERNAL, cv2.CHAIN_APPROX_SIMPLE)
        if len(contours) > MOST_REGIONS:
            return None
        rectangles = [cv2.boundingRect(contour) for contour in contours]
        if cv2.countNonZero(mask) == sum(width * height for _, _, width, height in rectangles):
            return [(x * CELL, y * CELL, (x + w) * CELL, (y + h) * CELL) for x, y, w, h in rectangles]
        for x, y, width, height in rectangles:
            mask[y : y + height, x : x + width] = 1


def pack(parts: list[Region], view_size: tuple[int, int]) -> Canvas | None:
    """The smallest canvas that holds the regions, or None if the whole view is about as cheap."""
    parts = sorted(parts, key=lambda part: (part[1] - part[3], part))
    widest = max(right - left for left, _, right, _ in parts)
    needed = sum((right - left) * (bottom - top) for left, top, right, bottom in parts)
    tallest = parts[0][3] - parts[0][1]
    best, best_area = None, WORTH_PACKING * view_size[0] * view_size[1]
    for width in SIDES:
        if width < widest or width * view_size[1] < needed:
            continue
        if width > view_size[0] or max(width * tallest, needed) >= best_area:
            break
        tiles = _shelve(parts, width)
        used = max(tile.to_y + tile.height for tile in tiles)
        height = min(next((side for side in SIDES if side >= used), used), view_size[1])
        if used <= height and width * height < best_area:
            best, best_area = Canvas((width, height), tiles), width * height
    if best and len(parts) == 1:
        return Canvas(best.size, (_filling(parts[0], best.size, view_size),))
    return best


def _shelve(parts: list[Region], width: int) -> tuple[Tile, ...]:
    """Place each region, tallest first, as high as it fits."""
    skyline = [0] * (width // CELL)
    edges = [0]
    tiles = []
    for left, top, right, bottom in parts:
        span = (right - left) // CELL
        y, x = min((max(skyline[x : x + span]), x) for x in edges if x + span <= len(skyline))
        skyline[x : x + span] = [y + bottom - top] * span
        edges.append(x + span)
        tiles.append(Tile(left, top, right - left, bottom - top, x * CELL, y))
    return tuple(tiles)


def _filling(part: Region, size: tuple[int, int], view_size: tuple[int, int]) -> Tile:
    """A lone region grown to fill its canvas: more context at no cost."""
    x, y = (
        min(
            max((part[axis] + part[axis + 2] - size[axis]) // 2 // CELL * CELL, 0),
            view_size[axis] - size[axis],
        )
        for axis in (0, 1)
    )
    return Tile(x, y, *size, 0, 0)
