"""The gate's measure of change alone, for a publisher that sends only the frames that are news."""

import cv2
import numpy as np

from bem.core.arrays import Picture
from bem.core.view import THUMB
from bem.gate.change import Change
from bem.gate.packing import SPECK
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

    def largest_change(self, thumbnail: Picture) -> float:
        """The share of the picture that its largest changed blob covers, or 0."""
        if self._change is None or thumbnail.shape != self._shape:
            self._change, self._shape = Change(thumbnail), thumbnail.shape
            return 1.0
        cells = self._change.measure(thumbnail)
        if not cells.any():
            return 0.0
        labels = np.asarray(cv2.connectedComponents(cells.view(np.uint8))[1], np.int32)
        largest = int(np.bincount(labels[cells]).max())
        if largest <= SPECK:  # a codec's flicker: if it is more, its neighbours soon follow
            return 0.0
        self._change.accept(thumbnail, None, 0)
        return largest / cells.size
