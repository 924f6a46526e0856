"""Pieces partial passes together into the boxes of the whole view."""

import numpy as np

from bem.arrays import Array
from bem.boxes import Boxes, overlaps, share_under
from bem.detectors.interface import Canvas, Sight
from bem.errors import BrokenChain
from bem.gate.look import Look
from bem.view import CELL, View

AT_EDGE = 4
"""A box that ends within this many pixels of where its tile was cut may be only part of an object."""


class Mosaic:
    def __init__(self) -> None:
        self._boxes = Boxes.none()
        self._looked_id: str | None = None

    def update(self, look: Look, sight: Sight | None) -> Boxes:
        """The newest boxes for every part of the view, best first."""
        if look.kind != "full" and look.builds_on != self._looked_id:
            raise BrokenChain(f"{look.event_id} builds on {look.builds_on}, not on {self._looked_id}")
        if sight is not None:
            seen = Boxes(sight.xyxy, sight.scores, sight.classes.astype(np.intp))
            if look.canvas is not None and look.changed is not None:
                seen = self._patched(seen, look.canvas, look.changed, look.view)
            (x, y), (width, height) = look.view.offset, look.view.scaled
            xyxy = np.minimum(np.maximum(seen.xyxy, (x, y) * 2), (x + width, y + height) * 2)
            self._boxes = Boxes(xyxy, seen.scores, seen.classes)[(xyxy[:, 2:] > xyxy[:, :2]).all(1)]
            self._looked_id = look.event_id
        return self._boxes

    def _patched(self, seen: Boxes, canvas: Canvas, changed: Array, view: View) -> Boxes:
        """New boxes where the picture changed; elsewhere the old ones, which had more context."""
        tiles = np.array(canvas.tiles)
        sources = np.concatenate([tiles[:, :2], tiles[:, :2] + tiles[:, 2:4]], 1)
        new, cut = _in_view(seen, tiles, sources, view)
        old = self._boxes
        change = share_under(changed, np.concatenate([old.xyxy, new.xyxy]), CELL)
        old_change, new_changed = change[: len(old)], change[len(old) :] > 0
        seen_again = overlaps(old.xyxy, sources)[1].max(1) > 0.9
        old = old[(old_change == 0) | (~seen_again & (old_change < 0.5))]

        iou, inside = overlaps(new.xyxy, old.xyxy)
        alike = new.classes[:, None] == old.classes
        is_part = cut & (alike & (inside > 0.6)).any(1)
        usable = ~is_part & (new_changed | ~cut)
        # Of two readings of one object, the one that scores higher had the better view.
        same = alike & (iou > 0.5) & usable[:, None]
        better = new.scores[:, None] > old.scores
        return old[~(same & better).any(0)].merged(new[usable & ~(same & ~better).any(1)])


def _in_view(seen: Boxes, tiles: Array, sources: Array, view: View) -> tuple[Boxes, Array]:
    """Boxes moved from the canvas to the view, and which of them reach a cut edge of their tile."""
    moves = np.tile(tiles[:, :2] - tiles[:, 4:], 2)
    inside = overlaps(seen.xyxy, sources - moves)[1]
    on_a_tile = inside.max(1) > 0.5
    seen, home = seen[on_a_tile], inside[on_a_tile].argmax(1)
    bounds = sources[home]
    xyxy = seen.xyxy + moves[home]
    xyxy = np.concatenate([np.maximum(xyxy[:, :2], bounds[:, :2]), np.minimum(xyxy[:, 2:], bounds[:, 2:])], 1)
    cut = (np.abs(xyxy - bounds) < AT_EDGE) & (bounds != (0, 0, *view.size))
    return Boxes(xyxy, seen.scores, seen.classes), cut.any(1)
