"""The two ways to run an export: in OpenVINO, or in whichever runtime Ultralytics has for its format."""

from collections.abc import Sequence
from pathlib import Path

import numpy as np

from bem.core.arrays import Array, Picture
from bem.detectors.export_facts import ExportFacts
from bem.detectors.inputs import input_size, paint
from bem.detectors.interface import DetectorOutput, InferenceRequest
from bem.detectors.offline import go_offline
from bem.detectors.openvino_detector import OpenVinoRunner
from bem.detectors.openvino_models import CompiledModel
from bem.detectors.settings import DetectorSettings
from bem.errors import UnreadableFrame
from bem.media.pictures import Size

TRIAL_SIZE = 256, 256


class InOpenVino(OpenVinoRunner):
    """ONNX and OpenVINO exports on the CPU. They decode boxes inside, which bfloat16 would make coarse."""

    def __init__(
        self, file: Path, settings: DetectorSettings, threads: int, precompile: bool, split_frames: bool
    ) -> None:
        from bem.detectors import graphs  # OpenVINO is slow to import

        model = graphs.read_graph(file)
        metadata, size = graphs.metadata_of(model, file), graphs.fixed_size(model)
        super().__init__(graphs.whole_model(model), True, threads, precompile, split_frames)
        with self._models.borrow(size or TRIAL_SIZE, 1, 1) as trial:
            trial.picture.fill(0)
            self.facts = ExportFacts.of(metadata, size, trial.run()[0])
        self._settings = settings

    def _detect(
        self, request: InferenceRequest, size: Size, model: CompiledModel
    ) -> DetectorOutput | UnreadableFrame:
        try:
            paint(request, "padded", self._settings.exact, model.picture)
        except UnreadableFrame as error:
            return error
        return self.facts.boxes(model.run()[0], request.floor, self._settings.nms_iou)


class InUltralytics:
    """Any format that Ultralytics loads, one picture at a time."""

    def __init__(self, weights: Path, settings: DetectorSettings, device: str) -> None:
        go_offline()
        import torch
        from ultralytics.nn.autobackend import AutoBackend
        from ultralytics.utils import checks

        checks.AUTOINSTALL = False  # the program that uses us may have imported Ultralytics before go_offline
        if weights.suffix.lower() == ".engine" and device == "cpu":
            raise ValueError("a TensorRT engine needs an NVIDIA GPU, and the device is the CPU")
        model = self._model = AutoBackend(str(weights), torch.device(device), verbose=False)
        self._settings, self.precision = settings, "f16" if model.fp16 else "f32"
        if model.channels != 3:
            raise ValueError("it was not trained on pictures of three channels")
        height, width = model.metadata.get("imgsz", (settings.imgsz,) * 2)
        # An engine's shapes are dynamic only up to the size that it was built for.
        dynamic = model.dynamic and model.format != "imx" and settings.imgsz <= min(width, height)
        output = self._run(np.zeros((height, width, 3), np.uint8))
        self.facts = ExportFacts.of(model.metadata, None if dynamic else (width, height), output)

    def detect(self, requests: Sequence[InferenceRequest]) -> list[DetectorOutput | UnreadableFrame]:
        return [self._detect(request) for request in requests]

    def _detect(self, request: InferenceRequest) -> DetectorOutput | UnreadableFrame:
        picture = np.empty((*input_size(request, "padded")[::-1], 3), np.uint8)
        try:
            paint(request, "padded", self._settings.exact, picture)
        except UnreadableFrame as error:
            return error
        return self.facts.boxes(self._run(picture), request.floor, self._settings.nms_iou)

    def _run(self, picture: Picture) -> Array:
        import torch

        with torch.inference_mode():
            pixels = torch.from_numpy(picture).to(self._model.device).flip(2).permute(2, 0, 1)[None] / 255
            outputs = self._model(pixels.contiguous())
            first: Array = (outputs[0] if isinstance(outputs, list) else outputs)[0].float().cpu().numpy()
        return first
