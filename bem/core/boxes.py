"""Scored boxes as arrays, and their geometry."""

from collections.abc import Iterable
from dataclasses import dataclass

import cv2
import numpy as np

from bem.core.arrays import Array
from bem.core.view import CELL

Xyxy = tuple[float, float, float, float]


@dataclass(frozen=True, slots=True)
class Boxes:
    xyxy: Array
    scores: Array
    classes: Array

    @staticmethod
    def none() -> Boxes:
        return Boxes(np.zeros((0, 4), np.float32), np.zeros(0, np.float32), np.zeros(0, np.intp))

    def __len__(self) -> int:
        return len(self.scores)

    def __getitem__(self, rows: Array) -> Boxes:
        return Boxes(self.xyxy[rows], self.scores[rows], self.classes[rows])

    def __add__(self, other: Boxes) -> Boxes:
        return Boxes(
            np.concatenate([self.xyxy, other.xyxy]),
            np.concatenate([self.scores, other.scores]),
            np.concatenate([self.classes, other.classes]),
        )


def area(xyxy: Array) -> Array:
    result: Array = (xyxy[:, 2] - xyxy[:, 0]) * (xyxy[:, 3] - xyxy[:, 1])
    return result


def overlaps(boxes: Array, others: Array) -> tuple[Array, Array]:
    """For each pair: intersection over union, and over the area of the one from `boxes`."""
    sides = np.minimum(boxes[:, None, 2:], others[:, 2:]) - np.maximum(boxes[:, None, :2], others[:, :2])
    np.maximum(sides, 0, out=sides)
    shared = sides[..., 0] * sides[..., 1]
    own = area(boxes)[:, None] + 1e-6
    return shared / (own + area(others) - shared), shared / own


def window(box: Xyxy, unit: int, margin: float = 0.0) -> tuple[slice, slice]:
    """The rows and columns under a box, in a map with `unit` view pixels to an element.

    `margin` adds that many view pixels on every side.
    """
    return _span(box[1] - margin, box[3] + margin, unit), _span(box[0] - margin, box[2] + margin, unit)


def _span(start: float, stop: float, unit: int) -> slice:
    end = int(stop / unit + 0.5) if stop > unit else 1
    first = int(start / unit + 0.5) if start > 0 else 0
    return slice(first if first < end else end - 1, end)


def share_under(mask: Array, xyxy: Array, unit: int) -> Array:
    """The share of each box in which a boolean map is set."""
    rows, columns = mask.shape
    sums = cv2.integral(mask.view(np.uint8))
    left, top = np.clip(xyxy[:, :2] // unit, 0, (columns - 1, rows - 1)).astype(np.intp).T
    right, bottom = np.clip(-(-xyxy[:, 2:] // unit), 1, (columns, rows)).astype(np.intp).T
    count = sums[bottom, right] - sums[top, right] - sums[bottom, left] + sums[top, left]
    result: Array = count / np.maximum((right - left) * (bottom - top), 1)
    return result


def iou(box: Xyxy, other: Xyxy) -> float:
    """For one pair, where arrays would cost more than they save."""
    if not (shared := _intersection(box, other)):
        return 0.0
    both = (box[2] - box[0]) * (box[3] - box[1]) + (other[2] - other[0]) * (other[3] - other[1])
    return shared / (both - shared)


def inside(box: Xyxy, other: Xyxy) -> float:
    """The share of `box` that lies in `other`."""
    shared = _intersection(box, other)
    return shared and shared / ((box[2] - box[0]) * (box[3] - box[1]))


def _intersection(box: Xyxy, other: Xyxy) -> float:
    if box[0] >= other[2] or other[0] >= box[2] or box[1] >= other[3] or other[1] >= box[3]:
        return 0.0
    return (min(box[2], other[2]) - max(box[0], other[0])) * (min(box[3], other[3]) - max(box[1], other[1]))


def is_part_of(box: Xyxy, other: Xyxy) -> bool:
    """Whether a box shows all or a part of the same thing as another."""
    return inside(box, other) > 0.8 or iou(box, other) > 0.5


def at_border(box: Xyxy, bounds: Xyxy, margin: float) -> bool:
    return min(box[0] - bounds[0], box[1] - bounds[1], bounds[2] - box[2], bounds[3] - box[3]) < margin


def shifted(box: Xyxy, x: float, y: float) -> Xyxy:
    return box[0] + x, box[1] + y, box[2] + x, box[3] + y


def stacked(boxes: Iterable[Xyxy]) -> Array:
    return np.array(list(boxes), np.float64).reshape(-1, 4)


def cells_under(boxes: Iterable[Xyxy], grid: tuple[int, ...], margin: float = 0.0) -> Array:
    mask = np.zeros(grid, bool)
    for box in boxes:
        mask[window(box, CELL, margin)] = True
    return mask
