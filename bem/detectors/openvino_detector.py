"""YOLO on the CPU through OpenVINO. Imports neither torch nor Ultralytics."""

import json
import logging
import math
import os
import subprocess
import sys
from abc import ABC, abstractmethod
from collections import ChainMap, defaultdict
from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from importlib.metadata import version
from pathlib import Path
from typing import NamedTuple

import cv2
from filelock import FileLock
from threadpoolctl import ThreadpoolController

from bem.detectors.box_branch import BoxBranch
from bem.detectors.boxes import MAX_RAW_BOXES, anchors, best_first, candidates, corners, greedy_nms
from bem.detectors.inputs import input_size, paint
from bem.detectors.interface import DetectorOutput, InferenceRequest, ModelInfo, Raw
from bem.detectors.offline import cache_folder
from bem.detectors.openvino_models import CompiledModel, Graph, ModelPool
from bem.detectors.settings import DetectorSettings
from bem.detectors.weights import fingerprint
from bem.errors import BemError, UnreadableFrame
from bem.media.pictures import Size

log = logging.getLogger(__name__)

EXPORT_FORMAT = 4
"""Raise it when the graph or the fields of `ModelInfo` change: other versions share the cache."""
UNIT_PIXELS = 600_000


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


class OpenVinoRunner(ABC):
    """Each core runs one request at a time, which is faster than sharing a request or a batch among them."""

    def __init__(self, graph: Graph, exact: bool, threads: int, precompile: bool, split_frames: bool) -> None:
        self._blas = ThreadpoolController().select(user_api="blas")
        self._models = ModelPool(graph, exact, threads, precompile)
        self.precision = self._models.precision
        self._threads, self._split_frames = threads, split_frames
        self._pool = ThreadPoolExecutor(threads) if threads > 1 else None

    def detect(self, requests: Sequence[InferenceRequest]) -> list[DetectorOutput | UnreadableFrame]:
        cores = self._threads if len(requests) == 1 and self._split_frames else 1

        def run(unit: WorkUnit) -> dict[int, DetectorOutput | UnreadableFrame]:
            with self._models.borrow(unit.size, len(unit.requests), cores) as model:
                return {index: self._detect(requests[index], unit.size, model) for index in unit.requests}

        units = _work_units([input_size(request, "padded") for request in requests], self._threads)
        with self._blas.limit(limits=1):
            found = ChainMap(*(self._pool.map if self._pool else map)(run, units))
        return [found[index] for index in range(len(requests))]

    @abstractmethod
    def _detect(
        self, request: InferenceRequest, size: Size, model: CompiledModel
    ) -> DetectorOutput | UnreadableFrame: ...


class OpenVinoDetector(OpenVinoRunner):
    def __init__(
        self, folder: Path, settings: DetectorSettings, threads: int, precompile: bool, split_frames: bool
    ) -> None:
        super().__init__(folder / "model.xml", settings.exact, threads, precompile, split_frames)
        facts = json.loads((folder / "model.json").read_text())
        self.info = ModelInfo(**facts["info"] | {"names": tuple(facts["info"]["names"])})
        self._strides, self._needs_nms = tuple(facts["strides"]), facts["needs_nms"]
        self._box_branch = BoxBranch.load(folder / "boxes.safetensors", len(self._strides))
        self._exact, self._nms_iou = settings.exact, settings.nms_iou

    def _detect(
        self, request: InferenceRequest, size: Size, model: CompiledModel
    ) -> DetectorOutput | UnreadableFrame:
        try:
            paint(request, "padded", self._exact, model.picture)
            best, classes, features, embedding, *maps = model.run()
            rows, scores, labels = candidates(best, classes, request.floor, self._needs_nms)
            sides = self._box_branch.side_logits(maps, rows)
            xyxy, raw = corners(sides, anchors(size, self._strides)[rows]), None
            if not self._needs_nms:
                kept = best_first(scores)
            elif request.raw:
                kept = best_first(scores, MAX_RAW_BOXES)
                raw = Raw(sides[kept], model.picture.copy())
            else:
                kept = greedy_nms(xyxy, scores, labels, self._nms_iou)
            boxes = xyxy[kept], scores[kept], labels[kept]
            grey = cv2.cvtColor(model.picture, cv2.COLOR_BGR2GRAY)
            return DetectorOutput(
                *boxes, features.copy(), grey, embedding.copy() if request.embed else None, raw
            )
        except UnreadableFrame as error:
            return error


class WorkUnit(NamedTuple):
    """Requests of one size, which one core runs in turn."""

    size: Size
    requests: list[int]


def _work_units(sizes: list[Size], threads: int) -> list[WorkUnit]:
    """Only a size that is much of the work is split, since it then needs two models. The largest go first."""
    alike = defaultdict(list)
    for index, size in enumerate(sizes):
        alike[size].append(index)
    units: list[WorkUnit] = []
    pixels = sum(map(math.prod, sizes))
    for size, requests in alike.items():
        own = len(requests) * math.prod(size)
        parts = min(max(math.ceil(threads * own / pixels), own // UNIT_PIXELS), len(requests))
        units += (WorkUnit(size, requests[part::parts]) for part in range(parts))
    return sorted(units, key=lambda unit: -len(unit.requests) * math.prod(unit.size))
