"""What an Ultralytics export takes and gives, whatever runs it."""

import ast
from collections.abc import Mapping
from dataclasses import dataclass, replace
from typing import Any, Self

import numpy as np

from bem.core.arrays import Array
from bem.core.view import View
from bem.detectors.boxes import best_first, greedy_nms
from bem.detectors.interface import DetectorOutput, InferenceRequest
from bem.media.pictures import Size

LEAST_SIDE = 128
"""A head that picks its best 300 boxes fails on a picture that has fewer candidates."""
NO_MAP = np.zeros((0, 0), np.uint8)


@dataclass(frozen=True, slots=True)
class ExportFacts:
    names: tuple[str, ...]
    stride: int
    size: Size | None
    """The one size of picture that it takes. None: any."""
    chooses_boxes: bool
    """It has NMS inside, or needs none."""
    queries: bool
    """It is an RT-DETR, which sees frames stretched and gives boxes as shares."""

    @classmethod
    def of(cls, metadata: Mapping[str, Any], size: Size | None, output: Array) -> Self:
        """`output` is that for any one picture. Raises ValueError for a model that we would misread."""
        if (task := metadata.get("task", "detect")) not in ("detect", "segment", "pose"):
            raise ValueError(f"its task is {task}, which gives no upright boxes")
        named = _value(metadata, "names", {})
        queries = "RTDETR" in f"{metadata.get('head')} {metadata.get('description')}".upper().replace("-", "")
        with_nms = _value(metadata, "end2end", False) or _value(metadata, "args", {}).get("nms")
        chooses = bool(with_nms or output.shape[-1:] == (6,))
        rows, columns = output.shape if output.ndim == 2 else (0, 0)
        count = len(named) or (rows - 4 if rows < columns and not chooses else 0)
        # Masks and key points follow the box's values.
        spare = columns - 6 if chooses else rows - 4 - count
        if count < 1 or spare < 0 or (spare and task == "detect") or (queries and not chooses):
            raise ValueError(
                f"its output, {' x '.join(map(str, output.shape))}, is not laid out as Ultralytics' are, "
                "or its class names are missing. Run it yourself, and give its boxes"
            )
        by_number = {int(number): str(name) for number, name in named.items()}
        names = tuple(by_number.get(number, f"class{number}") for number in range(count))
        if queries and size is None:
            height, width = _value(metadata, "imgsz", (640, 640))
            size = width, height
        return cls(names, max(int(metadata.get("stride", 32)), 32), size, chooses, queries)

    def shown(self, request: InferenceRequest) -> InferenceRequest:
        """The request with a picture of a size that the export takes."""
        view, canvas = request.view, request.canvas
        if self.size is None:
            width, height = (
                max(side + -side % self.stride, LEAST_SIDE) for side in (canvas.size if canvas else view.size)
            )
            if canvas:
                return replace(request, canvas=replace(canvas, size=(width, height)))
            return replace(request, view=replace(view, size=(width, height)))
        scale = min(self.size[0] / view.frame[0], self.size[1] / view.frame[1])
        fitted = max(round(view.frame[0] * scale), 1), max(round(view.frame[1] * scale), 1)
        scaled = self.size if self.queries else fitted
        offset = (self.size[0] - scaled[0]) // 2, (self.size[1] - scaled[1]) // 2
        return replace(request, view=View(view.frame, scaled, offset, self.size))

    def boxes(self, output: Array, floor: float, nms_iou: float) -> DetectorOutput:
        """In the pixels of the picture that was shown, and with no features."""
        if self.chooses_boxes:
            rows = output[output[:, 4] > floor].astype(np.float32)
            xyxy, scores, classes = rows[:, :4], rows[:, 4], rows[:, 5].astype(np.int64)
            if self.queries and self.size:
                xyxy = _corners(xyxy) * np.array(self.size * 2, np.float32)
            kept = best_first(scores)
        else:
            by_class = output[4 : 4 + len(self.names)]
            columns = (by_class.max(0) > floor).nonzero()[0]
            xyxy, by_class = _corners(output[:4, columns].T.astype(np.float32)), by_class[:, columns]
            scores, classes = by_class.max(0).astype(np.float32), by_class.argmax(0)
            kept = greedy_nms(xyxy, scores, classes, nms_iou)
        return DetectorOutput(xyxy[kept], scores[kept], classes[kept], NO_MAP, NO_MAP)


def _value(metadata: Mapping[str, Any], key: str, default: Any) -> Any:
    """ONNX keeps each as the text of a Python literal."""
    value = metadata.get(key, default)
    return ast.literal_eval(value) if isinstance(value, str) else value


def _corners(cxcywh: Array) -> Array:
    centre, half = cxcywh[:, :2], cxcywh[:, 2:] / 2
    return np.concatenate([centre - half, centre + half], 1)
