"""OpenVINO models, each for one caller at a time: some for any shape of picture, and faster ones for one."""

import logging
import sys
import threading
from collections import Counter, defaultdict
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from pathlib import Path
from typing import Any, NamedTuple

from bem.core.arrays import Array
from bem.detectors.offline import go_offline
from bem.media.pictures import Size

log = logging.getLogger(__name__)

ANY_SHAPE = -1, -1
FIRST_SIZE = 128, 128
EARNED_BY_JOBS = 40
"""Compiling a shape's own model takes as long as it would have saved this many jobs."""
MOST_MODELS, MORE_FOR_A_CORE = 40, 8
"""They take about 30 MB each."""


class Kind(NamedTuple):
    shape: Size
    cores: int


class Request:
    """An OpenVINO request with its input as an array. Its outputs last until it runs again."""

    def __init__(self, model: Any) -> None:
        self._request = model.create_infer_request()

    def resize(self, size: Size) -> None:
        tensor = self._request.get_input_tensor()
        tensor.shape = [1, size[1], size[0], 3]
        self.picture = tensor.data[0]

    def run(self) -> list[Array]:
        self._request.infer(share_outputs=True)
        return [tensor.data[0] for tensor in self._request.output_tensors]


class Models:
    """Both kinds give the same bits, so no job waits for its shape to be compiled.

    With `lasting`, every shape is expected to earn its model, and gets it at once.
    """

    def __init__(self, file: Path, exact: bool, cores: int, lasting: bool) -> None:
        go_offline()
        import openvino as ov

        self._core = ov.Core()
        self._model = self._core.read_model(file)
        half = not exact and "BF16" in self._core.get_property("CPU", "OPTIMIZATION_CAPABILITIES")
        self.precision = "bf16" if half else "f32"
        self._idle: dict[Kind, list[Request]] = defaultdict(list)
        self._went_without: Counter[Kind] = Counter()
        """Jobs of each kind since it last got a model; far below zero while one is on its way."""
        self._kept_back = MORE_FOR_A_CORE * cores
        self._room = MOST_MODELS + self._kept_back
        self._lasting = lasting
        self._counting = threading.Lock()
        self._compiler = ThreadPoolExecutor(1, "compiler")
        # OpenVINO's first use of numpy deadlocks if two threads make it at once.
        first = self._compile(Kind(ANY_SHAPE, 1))
        first.resize(FIRST_SIZE)
        first.run()
        self._idle[Kind(ANY_SHAPE, 1)].append(first)

    @contextmanager
    def request(self, size: Size, jobs: int, cores: int) -> Iterator[Request]:
        """One that is the caller's alone, for this many pictures of this size."""
        kind = Kind(size, cores)
        if (request := self._take(kind)) is None:
            self._note_lack(kind, jobs)
            kind = Kind(ANY_SHAPE, cores)
            request = self._take(kind) or self._compile(kind)
        request.resize(size)
        try:
            yield request
        finally:
            self._idle[kind].append(request)

    def _take(self, kind: Kind) -> Request | None:
        try:
            return self._idle[kind].pop()
        except IndexError:
            return None

    def _note_lack(self, kind: Kind, jobs: int) -> None:
        with self._counting:
            # Shapes that may never come again must leave room for those that will.
            at_once = self._lasting and kind not in self._went_without and self._room > self._kept_back
            self._went_without[kind] += jobs
            if self._room and (self._went_without[kind] >= EARNED_BY_JOBS or at_once):
                self._room, self._went_without[kind] = self._room - 1, -sys.maxsize
                self._compiler.submit(self._add, kind)

    def _add(self, kind: Kind) -> None:
        try:
            self._idle[kind].append(self._compile(kind))
        except (RuntimeError, MemoryError) as error:
            log.warning("Pictures of %dx%d stay on the slower model: %s", *kind.shape, error)
            return
        with self._counting:
            self._went_without[kind] = 0

    def _compile(self, kind: Kind) -> Request:
        model = self._model.clone()
        model.reshape([1, kind.shape[1], kind.shape[0], 3])
        config = {
            "INFERENCE_PRECISION_HINT": self.precision,
            "NUM_STREAMS": 1,  # it then runs in the caller's thread
            "INFERENCE_NUM_THREADS": kind.cores,
            "ENABLE_CPU_PINNING": False,  # or every detector process would take the first core
        }
        return Request(self._core.compile_model(model, "CPU", config))
