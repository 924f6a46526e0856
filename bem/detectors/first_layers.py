"""Features without boxes: a model cut off after its first layers. It runs on the CPU, in OpenVINO."""

from collections.abc import Callable, Sequence
from functools import cache

import cv2
import numpy as np

from bem.detectors.formats import graph_file, is_export
from bem.detectors.inputs import paint
from bem.detectors.interface import Detector, DetectorOutput, InferenceRequest, ModelInfo
from bem.detectors.openvino_detector import OpenVinoRunner, exported
from bem.detectors.openvino_models import CompiledModel
from bem.detectors.settings import DetectorSettings
from bem.detectors.weights import find_first_layers, fingerprint, loading
from bem.errors import UnreadableFrame
from bem.media.pictures import Size

NO_BOXES = np.zeros((0, 4), np.float32), np.zeros(0, np.float32), np.zeros(0, np.int64)
REMEDY = "Set `first_layers` to any YOLO's .pt or .onnx file."


class FirstLayers(OpenVinoRunner):
    """A detector that finds nothing. It names one class, for stored claims that have none."""

    def __init__(
        self, settings: DetectorSettings, threads: int, precompile: bool, split_frames: bool
    ) -> None:
        from bem.detectors import graphs  # OpenVINO is slow to import

        weights = find_first_layers(settings)
        folder = None if is_export(weights) else exported(weights)
        with loading(weights, REMEDY):
            if file := graph_file(weights):
                graph = graphs.first_layers_of_export(graphs.read_graph(file))
            elif folder:
                graph = graphs.first_layers_of_conversion(folder / "model.xml")
            else:
                raise ValueError("its first layers cannot be run alone")
            super().__init__(graph, settings.exact, threads, precompile, split_frames)
        self.info = ModelInfo(("person",), "yolo", fingerprint(weights))
        self._exact = settings.exact

    def _detect(
        self, request: InferenceRequest, size: Size, model: CompiledModel
    ) -> DetectorOutput | UnreadableFrame:
        try:
            paint(request, "padded", self._exact, model.picture)
        except UnreadableFrame as error:
            return error
        [features] = model.run()
        return DetectorOutput(*NO_BOXES, features.copy(), cv2.cvtColor(model.picture, cv2.COLOR_BGR2GRAY))


class WithFirstLayers:
    """For frames of which only some may bring boxes. The first layers load when they are needed."""

    def __init__(self, detector: Detector, load_first_layers: Callable[[], Detector]) -> None:
        self.info = detector.info
        self._detector, self._first_layers = detector, cache(load_first_layers)

    def detect(self, requests: Sequence[InferenceRequest]) -> list[DetectorOutput | UnreadableFrame]:
        alone = requests and all(request.features_only for request in requests)
        return (self._first_layers() if alone else self._detector).detect(requests)
