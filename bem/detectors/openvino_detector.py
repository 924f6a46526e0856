"""YOLO on the CPU through OpenVINO. Imports neither torch nor Ultralytics."""

import json
import subprocess
import sys
import threading
from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from functools import lru_cache
from importlib.metadata import version
from pathlib import Path
from typing import Any

from filelock import FileLock

from bem.detectors.boxes import anchors, read_boxes
from bem.detectors.inputs import input_size, paint
from bem.detectors.interface import Job, ModelInfo, Sight
from bem.detectors.settings import DetectorSettings
from bem.detectors.weights import fingerprint
from bem.errors import BemError, UnreadableFrame
from bem.offline import cache_folder, go_offline
from bem.pictures import Size

EXPORT_FORMAT = 2
"""Raise it when the exported graph changes, so that cached exports are made again."""
MAX_SHAPES = 64


def exported(weights: Path) -> Path | None:
    """The folder of the weights' export, made on first use. None for a model that is not a YOLO."""
    if weights.is_dir():
        return None
    folder = cache_folder(f"openvino/{fingerprint(weights)}-{version('openvino')}-{EXPORT_FORMAT}")
    with FileLock(folder / "lock"):
        if not (folder / "model.json").exists():
            command = [sys.executable, "-P", "-m", "bem.detectors.export", str(weights), str(folder)]
            done = subprocess.run(command, capture_output=True, text=True)
            if done.returncode:
                cause = done.stderr.strip().rpartition("\n")[2]
                raise BemError(cause or f"Exporting {weights} ended with status {done.returncode}.")
    return folder if (folder / "model.xml").exists() else None


class OpenVinoDetector:
    """Runs one job at a time on each core, which is faster than sharing a job, or a batch, among cores."""

    def __init__(self, folder: Path, settings: DetectorSettings, threads: int) -> None:
        go_offline()
        import openvino as ov

        facts = json.loads((folder / "model.json").read_text())
        self.info = ModelInfo(**facts["info"] | {"names": tuple(facts["info"]["names"])})
        self._strides, self._needs_nms = tuple(facts["strides"]), facts["needs_nms"]
        self._exact = settings.exact
        self._core = ov.Core()
        self._model = self._core.read_model(folder / "model.xml")
        half = not self._exact and "BF16" in self._core.get_property("CPU", "OPTIMIZATION_CAPABILITIES")
        self.precision = "bf16" if half else "f32"
        self._config = {
            "INFERENCE_PRECISION_HINT": self.precision,
            "NUM_STREAMS": threads,
            "INFERENCE_NUM_THREADS": threads,
            "ENABLE_CPU_PINNING": False,  # or every detector process would take the first core
        }
        self._compiled = lru_cache(MAX_SHAPES)(self._compile)
        self._compiling = threading.Lock()
        self._pool = ThreadPoolExecutor(threads) if threads > 1 else None

    def detect(self, jobs: Sequence[Job]) -> list[Sight | UnreadableFrame]:
        return list((self._pool.map if self._pool and len(jobs) > 1 else map)(self._detect, jobs))

    def _compile(self, size: Size) -> tuple[Any, list[Any]]:
        """A model for one shape, as one for any shape is slower, and a list for its idle requests."""
        model = self._model.clone()
        model.reshape([1, size[1], size[0], 3])
        return self._core.compile_model(model, "CPU", self._config), []

    def _detect(self, job: Job) -> Sight | UnreadableFrame:
        size = input_size(job, "padded")
        with self._compiling:
            model, idle = self._compiled(size)
            request = idle.pop() if idle else Request(model)
        try:
            paint(job, "padded", self._exact, request.picture)
            request.run()
            best, classes, sides, features, embedding = request.outputs
            boxes = read_boxes(best, classes, sides, anchors(size, self._strides), job.floor, self._needs_nms)
            return Sight(*boxes, features.copy(), embedding.copy() if job.embed else None)
        except UnreadableFrame as error:
            return error
        finally:
            idle.append(request)


class Request:
    """An OpenVINO request with its buffers as arrays, looked up once."""

    def __init__(self, model: Any) -> None:
        self._request = model.create_infer_request()
        self.picture = self._request.get_input_tensor().data[0]
        self.outputs = [tensor.data[0] for tensor in self._request.output_tensors]

    def run(self) -> None:
        self._request.infer(share_outputs=True)
