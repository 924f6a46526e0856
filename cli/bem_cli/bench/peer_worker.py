"""Runs in the peer's processes: plain Ultralytics, as a user who wants speed would call it."""

import os
import shutil
import signal
import time
import warnings
from collections.abc import Sequence
from dataclasses import dataclass, field
from importlib.metadata import version
from itertools import cycle, islice
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any, Literal, NamedTuple

import cv2

from bem.detectors.offline import cache_folder, go_offline
from bem.detectors.weights import fingerprint
from bem.media.pictures import Size
from bem.media.sources import Source
from bem_cli.bench.results import ReportedBox


class PeerSetup(NamedTuple):
    format: Literal["torch", "openvino"]
    batch: int
    processes: int

    @property
    def name(self) -> str:
        return f"{self.format}-b{self.batch}-p{self.processes}"


class PeerBatch(NamedTuple):
    """Frames of one size, since Ultralytics pads a batch of several sizes to a square."""

    view: Size
    files: list[Path]


class Task(NamedTuple):
    weights: Path
    imgsz: int
    conf: float
    device: str


@dataclass
class Work:
    frames: int = 0
    seconds: float = 0
    cpu_seconds: float = 0
    calls: list[float] = field(default_factory=list)
    seen: dict[Path, list[ReportedBox]] = field(default_factory=dict)


_models: dict[Path, Any] = {}
_predictors: dict[Size, Any] = {}


def start(cores: list[int]) -> None:
    """Ultralytics lets OpenVINO use every core that it can see, so a process is shown only its own."""
    signal.signal(signal.SIGINT, signal.SIG_DFL)
    if hasattr(os, "sched_setaffinity"):
        os.sched_setaffinity(0, cores)
    cv2.setNumThreads(len(cores))
    warnings.simplefilter("ignore", FutureWarning)
    go_offline()


def prepare(task: Task, setup: PeerSetup, batches: Sequence[PeerBatch], threads: int) -> None:
    """Load the models, and run each shape until it is warm."""
    import torch
    from ultralytics import YOLO

    for (view, _), batch in {(batch.view, len(batch.files)): batch for batch in batches}.items():
        fixed = view if setup.format == "openvino" and setup.batch == 1 else None
        path = task.weights if setup.format == "torch" else _export(task, fixed, setup.batch)
        if path not in _models:
            _models[path] = YOLO(path, task="detect")
        options = {"conf": task.conf, "device": task.device, "imgsz": fixed[::-1] if fixed else task.imgsz}
        _predictors[view] = _models[path], options | ({} if task.device == "cpu" else {"quantize": 16})
        _predict(batch)
        torch.set_num_threads(threads)  # Ultralytics has just set it to one fewer than there are cores
        _predict(batch)


def run(batches: Sequence[PeerBatch], seconds: float, repeat: bool) -> Work:
    """With `repeat`, for all the `seconds`, however soon the batches are done."""
    work, began, cpu_before = Work(), time.perf_counter(), time.process_time()
    found = []
    for batch in cycle(batches) if repeat else batches:
        called = time.perf_counter()
        results = _predict(batch)
        found.append((batch, results[0].names, [result.boxes.data.tolist() for result in results]))
        work.calls.append(time.perf_counter() - called)
        work.frames += len(batch.files)
        if time.perf_counter() - began > seconds:
            break
    work.seconds, work.cpu_seconds = time.perf_counter() - began, time.process_time() - cpu_before
    for batch, names, tables in found:
        for file, rows in zip(batch.files, tables, strict=True):
            work.seen[file] = [ReportedBox(names[int(row[5])], tuple(row[:4])) for row in rows]
    return work


def follow(
    cameras: Sequence[tuple[str, Size]], batch: int, max_fps: float | None, seconds: float
) -> list[float]:
    """The cores that each camera needs. All its frames are decoded, and `max_fps` of them predicted on."""
    cores = []
    for url, view in cameras:
        with Source(url) as source:
            frames = source.frames(max_fps=max_fps)
            last = first = next(frames)
            end, cpu_before = time.perf_counter() + seconds / len(cameras), time.process_time()
            while last.ts_ms <= first.ts_ms or time.perf_counter() < end:
                *_, last = taken = list(islice(frames, batch))
                _predict_on([frame.image for frame in taken], view)
            cores.append(1000 * (time.process_time() - cpu_before) / (last.ts_ms - first.ts_ms))
    return cores


def _predict(batch: PeerBatch) -> Any:
    return _predict_on([cv2.imread(str(file)) for file in batch.files], batch.view)


def _predict_on(pictures: list[Any], view: Size) -> Any:
    model, options = _predictors[view]
    return model.predict(pictures, verbose=False, **options)


def _export(task: Task, fixed: Size | None, batch: int) -> Path:
    """Ultralytics' own export: for one shape, which is fastest for single frames, or for any."""
    import torch
    from filelock import FileLock
    from ultralytics import YOLO

    cache = cache_folder(f"peer/{fingerprint(task.weights)}-{version('ultralytics-opencv-headless')}")
    folder = cache / f"{f'{fixed[0]}x{fixed[1]}' if fixed else f'{task.imgsz}-b{batch}'}_openvino_model"
    with FileLock(cache / "lock"):
        if not folder.exists():
            # The export needs these two, which newer releases of torch have moved.
            vars(torch.jit).setdefault("trace", torch.jit._trace.trace)
            vars(torch.jit).setdefault("freeze", torch.jit._freeze.freeze)
            with TemporaryDirectory(dir=cache) as scratch:
                model = YOLO(shutil.copyfile(task.weights, Path(scratch, task.weights.name)))
                size = fixed[::-1] if fixed else task.imgsz
                made = model.export(format="openvino", imgsz=size, dynamic=not fixed, batch=batch)
                Path(made).rename(folder)
    return folder
