"""A camera's layout in the pixels of its view, and where boxes stand in it."""

from math import ceil, dist

import cv2
import numpy as np

from bem.core.arrays import Array
from bem.core.boxes import Xyxy
from bem.core.view import View
from bem_schemas.layout import Layout, Polygon

Point = tuple[float, float]
Segment = tuple[Point, Point]


class Geometry:
    def __init__(self, layout: Layout, view: View) -> None:
        self.layout, self.view = layout, view
        self._zones = {name: self._outline(zone.points) for name, zone in layout.zones.items()}
        self._ignored = [self._outline(polygon) for polygon in layout.ignore]
        self.lines: dict[str, Segment] = {
            name: (self._in_view(start), self._in_view(end)) for name, (start, end) in layout.lines.items()
        }

    def foot_of(self, box: Xyxy) -> Point:
        """A box stands at the middle of its bottom edge."""
        left, top, right, bottom = self.view.bounds
        return min(max((box[0] + box[2]) / 2, left), right), min(max(box[3], top), bottom)

    def zones_of(self, box: Xyxy) -> list[str]:
        return [name for name in self._zones if self.depth(name, self.foot_of(box)) >= 0]

    def is_ignored(self, box: Xyxy) -> bool:
        return any(cv2.pointPolygonTest(mask, self.foot_of(box), False) >= 0 for mask in self._ignored)

    def depth(self, zone: str, point: Point) -> float:
        """How far a point is inside a zone. Outside it is negative."""
        return cv2.pointPolygonTest(self._zones[zone], point, True)

    def passes_through(self, zone: str, way: Segment) -> bool:
        """Whether a straight way touches a zone, which is tried at every other pixel."""
        (x, y), (to_x, to_y) = way
        steps, done = max(ceil(dist(*way) / 2), 1), 0
        while done <= steps:
            depth = self.depth(zone, (x + (to_x - x) * done / steps, y + (to_y - y) * done / steps))
            if depth >= 0:
                return True
            done += max(int(-depth / 2), 1)
        return False

    def _outline(self, polygon: Polygon) -> Array:
        return np.array([self._in_view(point) for point in polygon], np.float32)

    def _in_view(self, point: Point) -> Point:
        return self.view.from_shares(point * 2)[:2]


def offset(line: Segment, point: Point) -> float:
    """How far a point is to the right of a line, for someone who looks along it on the picture."""
    (x, y), (to_x, to_y) = line
    return ((to_x - x) * (point[1] - y) - (to_y - y) * (point[0] - x)) / max(dist(*line), 1e-9)


def crosses(way: Segment, line: Segment) -> bool:
    """Whether a way leads from one side of a line to the other, between the line's ends."""
    changes_side = (offset(line, way[0]) > 0) != (offset(line, way[1]) > 0)
    return changes_side and offset(way, line[0]) * offset(way, line[1]) <= 0
