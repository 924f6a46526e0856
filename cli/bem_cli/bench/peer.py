"""Finds the fastest way to run Ultralytics on this machine, and times it."""

import multiprocessing
import os
import random
from collections import defaultdict
from collections.abc import Iterator, Sequence
from concurrent.futures import ProcessPoolExecutor
from contextlib import ExitStack, contextmanager
from itertools import groupby
from pathlib import Path
from statistics import fmean

import psutil

from bem.core.view import fit
from bem.errors import BemError
from bem.media.pictures import Size, measure
from bem_cli.bench import peer_worker
from bem_cli.bench.peer_worker import PeerBatch, PeerSetup, Task
from bem_cli.bench.results import BoxesByFrame, Timing, memory_mb, percentiles
from bem_cli.bench.workload import WorkloadFrame

MOST_FRAMES = 2000
TRIAL_S = 1.5
FINAL_S = 10
STRIDE = 32
MOST_ON_A_GPU = 16
Workers = list[ProcessPoolExecutor]


def own_cores() -> list[int]:
    return sorted(os.sched_getaffinity(0) if hasattr(os, "sched_getaffinity") else range(os.cpu_count() or 1))


def setups(device: str, only: str | None) -> list[PeerSetup]:
    """In order of their number of processes."""
    cores = len(own_cores())
    if device == "cpu":
        kinds = (
            PeerSetup("torch", 1, 0),
            PeerSetup("torch", 8, 0),
            PeerSetup("openvino", 1, 0),
            PeerSetup("openvino", 4, 0),
        )
    else:
        kinds = (
            PeerSetup("torch", 1, 0),
            PeerSetup("torch", 8, 0),
            PeerSetup("torch", 32, 0),
            PeerSetup("torch", 64, 0),
        )
    counts = sorted({1, cores} if device == "cpu" else {1, min(cores, 4), min(cores, MOST_ON_A_GPU)})
    known = [kind._replace(processes=count) for count in counts for kind in kinds]
    if chosen := [setup for setup in known if only in (None, setup.name)]:
        return chosen
    raise BemError(f"--peer is one of {', '.join(setup.name for setup in known)}, or none")


class Peer:
    """Reads a fixed random sample of the frames from files in `folder`."""

    def __init__(self, task: Task, frames: Sequence[WorkloadFrame], folder: Path) -> None:
        self._task = task
        self._frames: dict[Path, tuple[str, int]] = {}
        self._by_size: dict[tuple[int, int], list[Path]] = defaultdict(list)
        for number, frame in enumerate(random.Random(0).sample(frames, min(len(frames), MOST_FRAMES))):
            file = folder / f"{number}.jpg"
            file.write_bytes(frame.image)
            self._frames[file] = frame.camera_id, frame.seq
            self._by_size[measure(frame.image, 2**62)].append(file)

    def trials(self, candidates: Sequence[PeerSetup]) -> Iterator[tuple[PeerSetup, float]]:
        """Each set-up with its frames a second over a short run."""
        for count, alike in groupby(candidates, key=lambda setup: setup.processes):
            with _workers(count) as workers:
                for setup in alike:
                    yield setup, self._time(workers, setup, TRIAL_S)[0].fps

    def final(self, setup: PeerSetup) -> tuple[Timing, BoxesByFrame]:
        with _workers(setup.processes) as workers:
            return self._time(workers, setup, FINAL_S)

    def cores_for(
        self, setup: PeerSetup, cameras: Sequence[tuple[str, Size]], max_fps: float | None
    ) -> list[float]:
        """For each camera, by its address and size. Every process reads all of them, as fast as it can."""
        views = [(url, self._view(size)) for url, size in cameras]
        with _workers(setup.processes) as workers:
            self._prepare(workers, setup)
            running = [w.submit(peer_worker.follow, views, setup.batch, max_fps, FINAL_S) for w in workers]
            return [fmean(cores) for cores in zip(*(future.result() for future in running), strict=True)]

    def _view(self, size: Size) -> Size:
        return fit(*size, self._task.imgsz, STRIDE).size

    def _prepare(self, workers: Workers, setup: PeerSetup) -> list[PeerBatch]:
        batches = [
            PeerBatch(self._view(size), files[start : start + setup.batch])
            for size, files in self._by_size.items()
            for start in range(0, len(files), setup.batch)
        ]
        random.Random(0).shuffle(batches)
        threads = len(own_cores()) // len(workers)
        for ready in [w.submit(peer_worker.prepare, self._task, setup, batches, threads) for w in workers]:
            ready.result()
        return batches

    def _time(self, workers: Workers, setup: PeerSetup, seconds: float) -> tuple[Timing, BoxesByFrame]:
        batches = self._prepare(workers, setup)
        shares = [batches[number :: len(workers)] for number in range(len(workers))]
        repeat = self._task.device != "cpu"  # a GPU is through the sample in a second
        running = [
            worker.submit(peer_worker.run, share, seconds, repeat)
            for worker, share in zip(workers, shares, strict=True)
        ]
        works = [future.result() for future in running]
        seen = {self._frames[file]: boxes for work in works for file, boxes in work.seen.items()}
        frames = sum(work.frames for work in works)
        timing = Timing(
            name=f"Ultralytics {setup.name}",
            frames=frames,
            fps=sum(work.frames / work.seconds for work in works),
            cpu_ms={"python": 1000 * sum(work.cpu_seconds for work in works) / frames},
            memory_mb=memory_mb(psutil.Process(worker.submit(os.getpid).result()) for worker in workers),
            latency_ms=percentiles([call for work in works for call in work.calls]),
        )
        return timing, seen


@contextmanager
def _workers(count: int) -> Iterator[Workers]:
    cores, spawn = own_cores(), multiprocessing.get_context("spawn")
    with ExitStack() as stack:
        yield [
            stack.enter_context(ProcessPoolExecutor(1, spawn, peer_worker.start, (cores[number::count],)))
            for number in range(count)
        ]
