"""Decides, from what has changed in a view, which parts the detector looks at and at what scale."""

from typing import NamedTuple

from bem.core.arrays import Array, Picture
from bem.core.view import View
from bem.detectors.interface import Canvas, ModelInfo
from bem.gate.change import Change
from bem.gate.pace import Pace
from bem.gate.packing import changed_objects, pack, regions
from bem.gate.result import GateResult, Pass
from bem.gate.scales import Mover, can_magnify, cells_of, find_movers, is_crowd, magnified, too_small


class Plan(NamedTuple):
    """The fields are those of a GateResult."""

    kind: Pass
    canvas: Canvas | None = None
    changed: Array | None = None
    rescaled: Canvas | None = None


class Planner:
    """Its pictures are the view in grey: `small` as a thumbnail, `fine` with more detail if there is more."""

    def __init__(
        self, view: View, info: ModelInfo, own_boxes: bool, pace: Pace, small: Picture, fine: Picture
    ) -> None:
        self.view, self.own_boxes = view, own_boxes
        self._info = info
        self._pace = pace
        self._change = Change(small)
        # It serves small movers alone: in so fine a picture, the rims of large ones fill the view.
        magnifies = own_boxes and info.magnifies and can_magnify(view)
        self._fine_change = Change(fine, view.size[1] // len(fine)) if magnifies else None

    def plan(self, small: Picture, fine: Picture) -> Plan:
        pace, view, stride = self._pace, self.view, self._info.stride
        changed = self._change.measure(small)
        finely_changed = self._fine_change.measure(fine) if self._fine_change else changed
        if pace.full_pass_due():
            return Plan("full", rescaled=magnified(self._small_movers(fine), view, stride))
        if not (changed.any() or finely_changed.any()):
            return Plan("unchanged")
        if pace.can_wait(changed if changed.any() else finely_changed):
            return Plan("deferred")
        slight_too = pace.slight_change_due
        objects = changed_objects(changed, self._change.foreground(small), slight_too)
        small_movers = [] if is_crowd(objects) else self._small_movers(fine, finely_changed)
        if zoomed := magnified(small_movers, view, stride):
            cells = cells_of(small_movers, view)
            objects, changed = objects | cells, changed | (cells & finely_changed)
        if not objects.any():
            return Plan("unchanged")
        if slight_too:
            pace.note_slight_change()
        parts = regions(objects) if self._info.takes_canvases else None
        canvas = pack(parts, view.size, stride) if parts else None
        return Plan("partial", canvas, changed, zoomed) if canvas else Plan("full", rescaled=zoomed)

    def note(self, look: GateResult, fine: Picture) -> None:
        """The detector looks at this frame."""
        assert look.thumbnail is not None
        tiles = look.canvas.tiles if look.canvas else None
        self._change.accept(look.thumbnail, tiles, self._pace.waited_s)
        if self._fine_change:
            self._fine_change.accept(fine, tiles, self._pace.waited_s)
        self._pace.note(look)

    def _small_movers(self, fine: Picture, changed: Array | None = None) -> list[Mover]:
        """Those with a cell among `changed`, or else all that differ from the empty scene."""
        if not self._fine_change:
            return []
        foreground = self._fine_change.foreground(fine)
        if is_crowd(foreground):
            return []
        objects = foreground if changed is None else changed_objects(changed, foreground, slight_too=True)
        return too_small(find_movers(objects, self._fine_change.pixels), self.view)
