"""The gate's measure of change alone, for a publisher that sends only the frames that are news."""

from bem.core.arrays import Picture
from bem.core.view import THUMB
from bem.gate.change import Change
from bem.gate.packing import changed_objects
from bem.media.pictures import Size


def thumbnail_size(frame: Size, imgsz: int) -> Size:
    """As fine as the gate's, and finer for a large frame, in which distant people are few pixels tall."""
    scale = max(imgsz / max(frame), 1) / THUMB
    return max(round(frame[0] * scale), 2), max(round(frame[1] * scale), 2)


class MotionSensor:
    """One camera's. It compares with the last picture that had changed, so slow change adds up."""

    def __init__(self) -> None:
        self._change: Change | None = None
        self._shape: tuple[int, ...] = ()

    def has_changed(self, thumbnail: Picture) -> bool:
        if self._change is None or thumbnail.shape != self._shape:
            self._change, self._shape = Change(thumbnail), thumbnail.shape
            return True
        cells = self._change.measure(thumbnail)
        # A lone cell is a codec's flicker. If it is more, its neighbours soon follow.
        if changed := bool(cells.any() and changed_objects(cells, cells, slight_too=False).any()):
            self._change.accept(thumbnail, None, 0)
        return changed
