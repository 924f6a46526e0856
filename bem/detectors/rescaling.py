"""Lets any detector look at parts of a frame at larger scales than the view's."""

from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from bem.core.arrays import Picture
from bem.core.boxes import Boxes
from bem.core.view import View
from bem.detectors.inputs import copy_tiles
from bem.detectors.interface import PADDING, Canvas, Detector, DetectorOutput, InferenceRequest, Tile
from bem.errors import UnreadableFrame
from bem.media.pictures import read_upright


class Passes(NamedTuple):
    plain: InferenceRequest
    """At the view's scale, which is the only one whose features the memory can compare."""
    rescaled: InferenceRequest | None = None


class RescalingDetector:
    """A request with a rescaled canvas becomes two passes."""

    def __init__(self, detector: Detector, exact: bool, threads: int) -> None:
        self._detector = detector
        self.info = replace(detector.info, magnifies=True)
        self._exact = exact
        self._map = ThreadPoolExecutor(threads).map if threads > 1 else map

    def detect(self, requests: Sequence[InferenceRequest]) -> list[DetectorOutput | UnreadableFrame]:
        several = sum(request.rescaled is not None for request in requests) > 1
        frames = list((self._map if several else map)(self._passes, requests))
        passes = [each for frame in frames if isinstance(frame, Passes) for each in frame if each]
        outputs = iter(self._detector.detect(passes))
        return [
            _joined(*(next(outputs) for each in frame if each)) if isinstance(frame, Passes) else frame
            for frame in frames
        ]

    def _passes(self, request: InferenceRequest) -> Passes | UnreadableFrame:
        """Decodes the frame once for both."""
        view, canvas, rescaled = request.view, request.canvas, request.rescaled
        if rescaled is None:
            return Passes(request)
        tiles = canvas.tiles + rescaled.tiles if canvas else None
        bottom = max(tile.y + tile.height for tile in tiles) if tiles else view.size[1]
        largest = _zoomed(view, max(rescaled.scales))
        try:
            depth = (bottom - view.offset[1]) / view.scaled[1]
            picture = read_upright(request.image, largest.scaled, False, self._exact, depth)
        except UnreadableFrame as error:
            return error
        return Passes(
            replace(request, image=picture, rescaled=None),
            _request_for(_painted(picture, view, rescaled), request.floor),
        )


def _painted(picture: Picture, view: View, canvas: Canvas) -> Picture:
    target = np.full((*canvas.size[::-1], 3), PADDING, np.uint8)
    for scale in set(canvas.scales):
        tiles = tuple(
            Tile._make([round(value * scale) for value in tile[:4]] + [tile.to_x, tile.to_y])
            for tile, own in zip(canvas.tiles, canvas.scales, strict=True)
            if own == scale
        )
        copy_tiles(InferenceRequest(picture, _zoomed(view, scale), 0, Canvas(canvas.size, tiles)), target)
    return target


def _zoomed(view: View, scale: float) -> View:
    scaled, offset, size = (
        (round(x * scale), round(y * scale)) for x, y in (view.scaled, view.offset, view.size)
    )
    return View(view.frame, (max(scaled[0], 1), max(scaled[1], 1)), offset, size)


def _request_for(picture: Picture, floor: float) -> InferenceRequest:
    size = picture.shape[1], picture.shape[0]
    return InferenceRequest(picture, View(size, size, (0, 0), size), floor)


def _joined(
    plain: DetectorOutput | UnreadableFrame, rescaled: DetectorOutput | UnreadableFrame | None = None
) -> DetectorOutput | UnreadableFrame:
    if isinstance(plain, DetectorOutput) and isinstance(rescaled, DetectorOutput):
        return replace(
            plain, rescaled=Boxes(rescaled.xyxy, rescaled.scores, rescaled.classes.astype(np.intp))
        )
    return plain
