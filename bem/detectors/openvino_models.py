"""OpenVINO models, each for one caller at a time: some for any shape of picture, and faster ones for one."""

import logging
import threading
import time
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

Graph = Path | Any
"""An OpenVINO model or its file. It takes BGR bytes, 1 x height x width x 3."""
ANY_SHAPE = -1, -1
FIRST_SIZE = 128, 128
EARNED_BY_REQUESTS = 40
"""Compiling a shape's own model takes as long as it would have saved this many requests."""
MOST_MODELS, MORE_FOR_A_CORE = 16, 3
"""They take about 25 MB each."""
KEPT_KERNELS = 1200
"""By a model for any shape. Each shape that it runs adds about 90, which take 8 MB."""
EVICTABLE_AFTER_S = 600
"""A model that has not run for so long gives its place to a shape that needs one."""


class ModelKey(NamedTuple):
    shape: Size
    cores: int


class CompiledModel:
    """An OpenVINO infer request with its input as an array. Its outputs last until it runs again."""

    def __init__(self, model: Any) -> None:
        self._request = model.create_infer_request()
        self.used_at = time.monotonic()

    def resize(self, size: Size) -> None:
        tensor = self._request.get_input_tensor()
        tensor.shape = [1, size[1], size[0], 3]
        self.picture = tensor.data[0]

    def run(self) -> list[Array]:
        self.used_at = time.monotonic()
        self._request.infer(share_outputs=True)
        return [tensor.data[0] for tensor in self._request.output_tensors]


class ModelPool:
    """Both kinds of model give the same bits, so no request waits for its shape to be compiled.

    With `precompile`, a shape gets its own model when it is first seen, and does not have to earn it.
    """

    def __init__(self, graph: Graph, exact: bool, cores: int, precompile: bool) -> None:
        go_offline()
        import openvino as ov

        self._core = ov.Core()
        self._model = self._core.read_model(graph) if isinstance(graph, Path) else graph
        half = not exact and "BF16" in self._core.get_property("CPU", "OPTIMIZATION_CAPABILITIES")
        self.precision = "bf16" if half else "f32"
        self._idle: dict[ModelKey, list[CompiledModel]] = defaultdict(list)
        self._misses: Counter[ModelKey] = Counter()
        """The requests of each shape that ran on the slower model since the shape last got one."""
        self._compiling: set[ModelKey] = set()
        self._reserved = MORE_FOR_A_CORE * cores
        self._room = MOST_MODELS + self._reserved
        self._precompile = precompile
        self._lock = threading.Lock()
        self._compiler = ThreadPoolExecutor(1, "compiler")
        # OpenVINO's first use of numpy deadlocks if two threads make it at once.
        first = self._compile(ModelKey(ANY_SHAPE, 1))
        first.resize(FIRST_SIZE)
        first.run()
        self._idle[ModelKey(ANY_SHAPE, 1)].append(first)

    @contextmanager
    def borrow(self, size: Size, requests: int, cores: int) -> Iterator[CompiledModel]:
        """A model that is the caller's alone, for this many pictures of this size."""
        key = ModelKey(size, cores)
        with self._lock:
            if not self._idle[key]:
                self._note_miss(key, requests)
                key = ModelKey(ANY_SHAPE, cores)
            idle = self._idle[key].pop() if self._idle[key] else None
        model = idle or self._compile(key)
        model.resize(size)
        try:
            yield model
        finally:
            with self._lock:
                self._idle[key].append(model)

    def _note_miss(self, key: ModelKey, requests: int) -> None:
        if key in self._compiling:
            return
        # Shapes that may never come again must leave room for those that will.
        at_once = self._precompile and key not in self._misses and self._room > self._reserved
        self._misses[key] += requests
        if (self._misses[key] >= EARNED_BY_REQUESTS or at_once) and self._make_room():
            self._misses[key] = 0
            self._compiling.add(key)
            self._compiler.submit(self._add, key)

    def _make_room(self) -> bool:
        """Takes a free place, or else that of a model that is no longer used."""
        if self._room:
            self._room -= 1
            return True
        for key, models in self._idle.items():
            if key.shape != ANY_SHAPE and models and time.monotonic() - models[0].used_at > EVICTABLE_AFTER_S:
                del models[0]
                return True
        return False

    def _add(self, key: ModelKey) -> None:
        try:
            model = self._compile(key)
        except (RuntimeError, MemoryError) as error:
            log.warning("Pictures of %dx%d stay on the slower model: %s", *key.shape, error)
            return  # it stays in `_compiling`, and so is not tried again
        with self._lock:
            self._idle[key].append(model)
            self._compiling.remove(key)

    def _compile(self, key: ModelKey) -> CompiledModel:
        model = self._model.clone()
        model.reshape([1, key.shape[1], key.shape[0], 3])
        config = {
            "INFERENCE_PRECISION_HINT": self.precision,
            "NUM_STREAMS": 1,  # it then runs in the caller's thread
            "INFERENCE_NUM_THREADS": key.cores,
            "CPU_RUNTIME_CACHE_CAPACITY": KEPT_KERNELS,
            "ENABLE_CPU_PINNING": False,  # or every detector process would take the first core
        }
        return CompiledModel(self._core.compile_model(model, "CPU", config))
