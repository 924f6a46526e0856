"""From a request to the picture that a model is given, and from the model's results back to the view."""

from dataclasses import replace
from typing import Literal

import cv2
import numpy as np

from bem.core.arrays import Picture
from bem.core.view import CELL
from bem.detectors.interface import PADDING, DetectorOutput, InferenceRequest
from bem.media.pictures import Part, Size, decode_parts

Framing = Literal["padded", "scaled", "stretched"]
"""How a model was trained to see a frame: as the view, as the view without its padding, or as a square."""


def input_size(request: InferenceRequest, framing: Framing) -> Size:
    if framing == "padded":
        return request.canvas.size if request.canvas else request.view.size
    return request.view.scaled if framing == "scaled" else (max(request.view.size),) * 2


def pieces(request: InferenceRequest, framing: Framing) -> tuple[Size, list[tuple[Part, Part]]]:
    """The size to decode at, and the rows and columns to copy: to where on the input, and from where."""
    if framing != "padded":
        size = input_size(request, framing)
        whole = slice(0, size[1]), slice(0, size[0])
        return size, [(whole, whole)]
    (width, height), (left, top) = request.view.scaled, request.view.offset
    copies = []
    for x, y, w, h, to_x, to_y in (
        request.canvas.tiles if request.canvas else [(0, 0, *request.view.size, 0, 0)]
    ):
        rows, columns = _overlap(y - top, h, height, to_y), _overlap(x - left, w, width, to_x)
        if rows and columns:
            copies.append(((rows[0], columns[0]), (rows[1], columns[1])))
    return request.view.scaled, copies


def _overlap(start: int, length: int, limit: int, to: int) -> tuple[slice, slice] | None:
    first, stop = max(start, 0), min(start + length, limit)
    return (slice(first + to - start, stop + to - start), slice(first, stop)) if first < stop else None


def paint(request: InferenceRequest, framing: Framing, exact: bool, target: Picture) -> None:
    """Decode the request's frame into `target`, which has its input's size. Raises UnreadableFrame."""
    target.fill(PADDING)
    copy_tiles(request, target, framing, exact)


def copy_tiles(
    request: InferenceRequest, target: Picture, framing: Framing = "padded", exact: bool = False
) -> None:
    """As `paint`, but the rest of `target` stays as it is."""
    size, copies = pieces(request, framing)
    parts = decode_parts(request.image, size, [source for _, source in copies], exact)
    for (to, _), part in zip(copies, parts, strict=True):
        target[to] = part


def in_view(output: DetectorOutput, request: InferenceRequest, framing: Framing) -> DetectorOutput:
    """Move boxes, features and grey from the input's pixels to the view's."""
    if framing == "padded":
        return output
    scale_x, scale_y = np.divide(request.view.scaled, input_size(request, framing))
    left, top = request.view.offset
    xyxy = output.xyxy * (scale_x, scale_y, scale_x, scale_y) + request.view.offset * 2
    cells = np.array(
        [[scale_x, 0, left / CELL + (scale_x - 1) / 2], [0, scale_y, top / CELL + (scale_y - 1) / 2]]
    )
    features = cv2.warpAffine(
        output.features, cells, request.view.grid[::-1], borderMode=cv2.BORDER_REPLICATE
    )
    grey = np.full(request.view.size[::-1], PADDING, np.uint8)
    width, height = request.view.scaled
    grey[top : top + height, left : left + width] = cv2.resize(output.grey, (width, height))
    return replace(output, xyxy=xyxy.astype(np.float32), features=features, grey=grey)
