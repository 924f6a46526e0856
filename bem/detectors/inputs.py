"""From a job to the picture that a model is given, and from the model's results back to the view."""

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


def input_size(job: InferenceRequest, framing: Framing) -> Size:
    if framing == "padded":
        return job.canvas.size if job.canvas else job.view.size
    return job.view.scaled if framing == "scaled" else (max(job.view.size),) * 2


def pieces(job: InferenceRequest, framing: Framing) -> tuple[Size, list[tuple[Part, Part]]]:
    """The size to decode at, and the rows and columns to copy: to where on the input, and from where."""
    if framing != "padded":
        size = input_size(job, framing)
        whole = slice(0, size[1]), slice(0, size[0])
        return size, [(whole, whole)]
    (width, height), (left, top) = job.view.scaled, job.view.offset
    copies = []
    for x, y, w, h, to_x, to_y in job.canvas.tiles if job.canvas else [(0, 0, *job.view.size, 0, 0)]:
        rows, columns = _overlap(y - top, h, height, to_y), _overlap(x - left, w, width, to_x)
        if rows and columns:
            copies.append(((rows[0], columns[0]), (rows[1], columns[1])))
    return job.view.scaled, copies


def _overlap(start: int, length: int, limit: int, to: int) -> tuple[slice, slice] | None:
    first, stop = max(start, 0), min(start + length, limit)
    return (slice(first + to - start, stop + to - start), slice(first, stop)) if first < stop else None


def paint(job: InferenceRequest, framing: Framing, exact: bool, target: Picture) -> None:
    """Decode the job's frame into `target`, which has its input's size. Raises UnreadableFrame."""
    size, copies = pieces(job, framing)
    parts = decode_parts(job.image, size, [source for _, source in copies], exact)
    target.fill(PADDING)
    for (to, _), part in zip(copies, parts, strict=True):
        target[to] = part


def in_view(output: DetectorOutput, job: InferenceRequest, framing: Framing) -> DetectorOutput:
    """Move boxes, features and grey from the input's pixels to the view's."""
    if framing == "padded":
        return output
    scale_x, scale_y = np.divide(job.view.scaled, input_size(job, framing))
    left, top = job.view.offset
    xyxy = output.xyxy * (scale_x, scale_y, scale_x, scale_y) + job.view.offset * 2
    cells = np.array(
        [[scale_x, 0, left / CELL + (scale_x - 1) / 2], [0, scale_y, top / CELL + (scale_y - 1) / 2]]
    )
    features = cv2.warpAffine(output.features, cells, job.view.grid[::-1], borderMode=cv2.BORDER_REPLICATE)
    grey = np.full(job.view.size[::-1], PADDING, np.uint8)
    width, height = job.view.scaled
    grey[top : top + height, left : left + width] = cv2.resize(output.grey, (width, height))
    return replace(output, xyxy=xyxy.astype(np.float32), features=features, grey=grey)
