"""YOLO on the CPU through OpenVINO. Imports neither torch nor Ultralytics."""

import json
import logging
import math
import os
import subprocess
import sys
import threading
from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from importlib.metadata import version
from pathlib import Path
from typing import Any

from filelock import FileLock

from bem.arrays import Array
from bem.detectors.boxes import MAX_RAW_BOXES, anchors, best_first, greedy_nms, read_boxes
from bem.detectors.inputs import input_size, paint
from bem.detectors.interface import Job, ModelInfo, Raw, Sight
from bem.detectors.settings import DetectorSettings
from bem.detectors.weights import fingerprint
from bem.errors import BemError, UnreadableFrame
from bem.offline import cache_folder, go_offline
from bem.pictures import Size

log = logging.getLogger(__name__)

EXPORT_FORMAT = 2
"""Raise it when the exported graph changes, so that cached exports are made again."""
OWN_SHAPES = 48
"""Shapes that get a model of their own, at 25 MB or more each. The rest share one, at 1 ms more a job."""


def exported(weights: Path) -> Path | None:
    """The folder of the weights' export, made on first use. None for a model that torch must run."""
    if weights.is_dir():
        return None
    folder = cache_folder(f"openvino/{fingerprint(weights)}-{version('openvino')}-{EXPORT_FORMAT}")
    with FileLock(folder / "lock"):
        if not (folder / "model.json").exists():
            command = [sys.executable, "-P", "-m", "bem.detectors.export", str(weights), str(folder)]
            same_code = {"PYTHONPATH": os.pathsep.join(sys.path)}
            done = subprocess.run(command, capture_output=True, text=True, env=os.environ | same_code)
            if done.returncode:
                cause = done.stderr.strip().rpartition("\n")[2]
                raise BemError(cause or f"Exporting {weights} ended with status {done.returncode}.")
    facts = json.loads((folder / "model.json").read_text()) or {}
    if "problem" in facts:
        log.warning("OpenVINO cannot run %s, and torch is slower: %s", weights.name, facts["problem"])
    return folder if "info" in facts else None


class Request:
    """An OpenVINO request with its input as an array. Its outputs last until it runs again."""

    def __init__(self, model: Any, size: Size) -> None:
        self._request = model.create_infer_request()
        tensor = self._request.get_input_tensor()
        tensor.shape = [1, size[1], size[0], 3]
        self.picture = tensor.data[0]

    def run(self) -> list[Array]:
        self._request.infer(share_outputs=True)
        return [tensor.data[0] for tensor in self._request.output_tensors]


class OpenVinoDetector:
    """Runs one job at a time on each core, which is faster than sharing a job, or a batch, among cores."""

    def __init__(self, folder: Path, settings: DetectorSettings, threads: int) -> None:
        go_offline()
        import openvino as ov

        facts = json.loads((folder / "model.json").read_text())
        self.info = ModelInfo(**facts["info"] | {"names": tuple(facts["info"]["names"])})
        self._strides, self._needs_nms = tuple(facts["strides"]), facts["needs_nms"]
        self._exact, self._nms_iou = settings.exact, settings.nms_iou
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
        self._compiled: dict[Size, tuple[Any, list[Request]]] = {}
        self._any_shape: Any = None
        self._compiling = threading.Lock()
        self._pool = ThreadPoolExecutor(threads) if threads > 1 else None

    def detect(self, jobs: Sequence[Job]) -> list[Sight | UnreadableFrame]:
        # The largest go first, so that the cores finish together.
        order = sorted(range(len(jobs)), key=lambda index: -math.prod(input_size(jobs[index], "padded")))
        found = (self._pool.map if self._pool else map)(self._detect, [jobs[index] for index in order])
        results = dict(zip(order, found, strict=True))
        return [results[index] for index in range(len(jobs))]

    def _detect(self, job: Job) -> Sight | UnreadableFrame:
        size = input_size(job, "padded")
        model, idle = self._compiled.get(size) or self._compile(size)
        try:
            request = idle.pop()
        except IndexError:
            request = Request(model, size)
        try:
            paint(job, "padded", self._exact, request.picture)
            best, classes, sides, features, embedding = request.run()
            points, raw = anchors(size, self._strides), None
            xyxy, scores, labels, rows = read_boxes(best, classes, sides, points, job.floor, self._needs_nms)
            if not self._needs_nms:
                kept = best_first(scores)
            elif job.raw:
                kept = best_first(scores, MAX_RAW_BOXES)
                raw = Raw(sides[rows[kept]], request.picture.copy())
            else:
                kept = greedy_nms(xyxy, scores, labels, self._nms_iou)
            boxes = xyxy[kept], scores[kept], labels[kept]
            return Sight(*boxes, features.copy(), embedding.copy() if job.embed else None, raw)
        except UnreadableFrame as error:
            return error
        finally:
            idle.append(request)

    def _compile(self, size: Size) -> tuple[Any, list[Request]]:
        """A model for the shape, and a list for its idle requests."""
        with self._compiling:
            if size not in self._compiled:
                if len(self._compiled) < OWN_SHAPES:
                    model = self._compile_for(*size)
                else:
                    model = self._any_shape = self._any_shape or self._compile_for(-1, -1)
                self._compiled[size] = model, []
            return self._compiled[size]

    def _compile_for(self, width: int, height: int) -> Any:
        model = self._model.clone()
        model.reshape([1, height, width, 3])
        return self._core.compile_model(model, "CPU", self._config)
