"""A model that Ultralytics has exported. It gives boxes only, so the features take a pass of their own."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from bem.core.arrays import Array
from bem.core.view import View
from bem.detectors.export_runtimes import InOpenVino, InUltralytics
from bem.detectors.interface import Detector, DetectorOutput, InferenceRequest, ModelInfo
from bem.errors import UnreadableFrame


class ExportedDetector:
    def __init__(self, runtime: InOpenVino | InUltralytics, first_layers: Detector, fingerprint: str) -> None:
        self._runtime, self._first_layers, self.precision = runtime, first_layers, runtime.precision
        facts = runtime.facts
        # On an input of fixed size, a part of the frame costs as much as all of it.
        self.info = ModelInfo(
            facts.names, "detr" if facts.queries else "yolo", fingerprint, facts.stride, facts.size is None
        )

    def detect(self, requests: Sequence[InferenceRequest]) -> list[DetectorOutput | UnreadableFrame]:
        shown = [self._runtime.facts.shown(request) for request in requests]
        passes = zip(self._runtime.detect(shown), self._first_layers.detect(requests), strict=True)
        results: list[DetectorOutput | UnreadableFrame] = []
        for request, own, (boxes, maps) in zip(requests, shown, passes, strict=True):
            if isinstance(boxes, UnreadableFrame):
                results.append(boxes)
            elif isinstance(maps, UnreadableFrame):
                results.append(maps)
            else:
                xyxy = boxes.xyxy if request.canvas else _moved(boxes.xyxy, own.view, request.view)
                results.append(replace(maps, xyxy=xyxy, scores=boxes.scores, classes=boxes.classes))
        return results


def _moved(xyxy: Array, old: View, new: View) -> Array:
    """From one view of a frame to another."""
    scales = np.divide(new.scaled * 2, old.scaled * 2)
    return np.asarray((xyxy - old.offset * 2) * scales + new.offset * 2, np.float32)
