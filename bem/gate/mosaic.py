"""Pieces partial passes together into the boxes of the whole view."""

import numpy as np

from bem.core.arrays import Array
from bem.core.boxes import Boxes, overlaps, share_under
from bem.core.view import CELL, View
from bem.detectors.interface import Canvas, DetectorOutput
from bem.errors import BrokenChain
from bem.gate.result import GateResult
from bem.gate.scales import MAGNIFIED_HEIGHT, SMALL_HEIGHT

AT_EDGE = 4
"""A box that ends within this many pixels of where its tile was cut may be only part of an object."""
WORN, WORN_UNSEEN = 0.15, 0.6
"""How much of an old box may change before it is dropped: if it was looked at again, and if it was not."""


class Mosaic:
    def __init__(self) -> None:
        self._boxes = Boxes.none()
        self._wear = np.zeros(0)
        """For each box, the share of it that has changed since the detector gave it, added up."""
        self._looked_id: str | None = None

    def update(self, gated: GateResult, output: DetectorOutput | None) -> Boxes:
        """The newest boxes for every part of the view, best first."""
        if gated.kind != "full" and gated.builds_on != self._looked_id:
            raise BrokenChain(f"{gated.event_id} builds on {gated.builds_on}, not on {self._looked_id}")
        if output is not None:
            boxes = Boxes(output.xyxy, output.scores, output.classes.astype(np.intp))
            wear, rescaled = np.zeros(len(boxes)), gated.rescaled
            if gated.canvas and gated.changed is not None:
                boxes, wear = self._patched(boxes, gated.canvas, gated.changed, gated.view)
            if rescaled and output.rescaled:
                boxes, wear = _with_small(boxes, wear, output.rescaled, rescaled, gated.view)
            bounds = gated.view.bounds
            xyxy = np.minimum(np.maximum(boxes.xyxy, bounds[:2] * 2), bounds[2:] * 2)
            order = np.argsort(-boxes.scores, kind="stable")
            order = order[(xyxy[order, 2:] > xyxy[order, :2]).all(1)]
            self._boxes, self._wear = Boxes(xyxy, boxes.scores, boxes.classes)[order], wear[order]
            self._looked_id = gated.event_id
        return self._boxes

    def _patched(self, seen: Boxes, canvas: Canvas, changed: Array, view: View) -> tuple[Boxes, Array]:
        """New boxes where the picture changed; elsewhere the old ones, which had more context."""
        if not len(seen) + len(self._boxes):
            return seen, self._wear
        old, (new, cut_edges, sources) = self._boxes, _in_view(seen, canvas, view)
        change = share_under(changed, np.concatenate([old.xyxy, new.xyxy]), CELL)
        wear = self._wear + change[: len(old)]
        seen_again = overlaps(old.xyxy, sources)[1].max(1) > 0.9
        holds = wear < np.where(seen_again, WORN, WORN_UNSEEN)

        iou, inside = overlaps(new.xyxy, old.xyxy)
        alike = new.classes[:, None] == old.classes
        same = alike & (iou > 0.5)
        if cut_edges.any():
            # A cut box takes its missing edges from its old self. Without one it may be a mere part.
            known = same.any(1)
            for row in np.flatnonzero(known & cut_edges.any(1)):
                edges = cut_edges[row]
                new.xyxy[row, edges] = old.xyxy[(iou[row] * alike[row]).argmax(), edges]
            is_part = (alike & holds & (inside > 0.6)).any(1)
            usable = known | ~cut_edges.any(1) | (~is_part & (change[len(old) :] > WORN))
            new, same = new[usable], same[usable]
        # Of two readings of a thing that has hardly changed, the higher score had the better view.
        beaten = (same & (wear < WORN / 2) & (old.scores >= new.scores[:, None])).any(1)
        holds &= ~same[~beaten].any(0)
        return old[holds] + new[~beaten], np.concatenate([wear[holds], np.zeros(len(new) - beaten.sum())])


def _with_small(boxes: Boxes, wear: Array, seen: Boxes, canvas: Canvas, view: View) -> tuple[Boxes, Array]:
    """Adds the small things that magnified tiles show whole. They replace the view's guesses at them."""
    small, cut_edges, _ = _in_view(seen, canvas, view)
    small = small[~cut_edges.any(1) & (_heights(small) < MAGNIFIED_HEIGHT)]
    iou, inside = overlaps(small.xyxy, boxes.xyxy)
    alike, is_small = small.classes[:, None] == boxes.classes, _heights(boxes) < SMALL_HEIGHT
    same = alike & ((iou > 0.3) | (inside > 0.6))
    known = (same & ~is_small).any(1) | (alike & (iou > 0.7) & (boxes.scores > small.scores[:, None])).any(1)
    stays = ~same[~known].any(0)
    return boxes[stays] + small[~known], np.concatenate([wear[stays], np.zeros(len(small) - known.sum())])


def _heights(boxes: Boxes) -> Array:
    return boxes.xyxy[:, 3] - boxes.xyxy[:, 1]


def _in_view(seen: Boxes, canvas: Canvas, view: View) -> tuple[Boxes, Array, Array]:
    """Boxes moved from the canvas to the view, which of their edges are at a cut, and the tiles as boxes."""
    tiles = np.array(canvas.tiles)
    sources = np.concatenate([tiles[:, :2], tiles[:, :2] + tiles[:, 2:4]], 1)
    scales = np.array(canvas.scales or [1] * len(tiles))[:, None]
    moves = np.tile(tiles[:, :2] * scales - tiles[:, 4:], 2)
    inside = overlaps(seen.xyxy, sources * scales - moves)[1]
    on_a_tile = inside.max(1) > 0.5
    seen, home = seen[on_a_tile], inside[on_a_tile].argmax(1)
    bounds = sources[home]
    xyxy = (seen.xyxy + moves[home]) / scales[home]
    xyxy = np.concatenate([np.maximum(xyxy[:, :2], bounds[:, :2]), np.minimum(xyxy[:, 2:], bounds[:, 2:])], 1)
    cut = (np.abs(xyxy - bounds) * scales[home] < AT_EDGE) & (bounds != (0, 0, *view.size))
    return Boxes(xyxy, seen.scores, seen.classes), cut, sources
