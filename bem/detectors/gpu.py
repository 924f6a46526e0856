"""What a GPU does differently: it decodes and letterboxes JPEGs itself, and replays CUDA graphs."""

import logging
import warnings
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager, suppress
from functools import cache
from typing import NamedTuple, cast

import torch
from torch import Tensor
from torchvision.io import ImageReadMode, decode_jpeg

from bem.detectors.inputs import Framing, pieces
from bem.detectors.interface import PADDING, InferenceRequest
from bem.detectors.network import Network, Outputs
from bem.errors import UnreadableFrame
from bem.media import jpeg
from bem.media.pictures import read_header

log = logging.getLogger(__name__)

MOST_GRAPHS = 48
EVICTABLE_AFTER_CALLS = 1000
"""Capturing is slow, so shapes that take turns must not evict each other's graphs."""


def paint_on_device(requests: Sequence[InferenceRequest], framing: Framing, pictures: Tensor) -> set[int]:
    """Paint the requests whose frames are plain JPEGs into `pictures`, and say which those were."""
    files = {index: cast(bytes, each.image) for index, each in enumerate(requests) if _is_plain_jpeg(each)}
    if not files:
        return set()
    data = [torch.frombuffer(bytearray(file), dtype=torch.uint8) for file in files.values()]
    # torchvision decodes on a stream of its own, into memory that kernels still queued on ours may use.
    torch.get_device_module(pictures.device).synchronize(pictures.device)
    try:
        with warnings.catch_warnings(action="ignore"):  # torchvision announces a move to TorchCodec
            frames = decode_jpeg(data, ImageReadMode.RGB, pictures.device)
    except torch.OutOfMemoryError:
        raise
    except RuntimeError as error:
        _warn_once(str(error).partition("\n")[0])
        return set()
    pictures.fill_(PADDING)
    for index, frame in zip(files, frames, strict=True):
        (width, height), copies = pieces(requests[index], framing)
        if frame.shape[1:] != (height, width):
            frame = torch.nn.functional.interpolate(frame[None].float(), (height, width), mode="bilinear")
            frame = frame[0].round_()
        frame = frame.flip(0).permute(1, 2, 0)
        for to, source in copies:
            pictures[index][to] = frame[source]
    return set(files)


def _is_plain_jpeg(request: InferenceRequest) -> bool:
    """The device's decoder neither applies EXIF rotation nor reports a truncated file."""
    with suppress(UnreadableFrame):
        if (
            isinstance(request.image, bytes)
            and request.image.startswith(jpeg.START)
            and request.image.endswith(jpeg.END)
        ):
            return read_header(request.image).orientation == 1
    return False


@cache
def _warn_once(cause: str) -> None:
    log.warning("The GPU refused a batch of JPEGs, so the CPU decodes such batches: %s", cause)


@contextmanager
def without_tf32() -> Iterator[None]:
    """Newer GPUs round the inputs of 32-bit convolutions to 10 bits unless told not to."""
    backends = torch.backends.cudnn.conv, torch.backends.cuda.matmul  # type: ignore[attr-defined]
    before = [backend.fp32_precision for backend in backends]
    for backend in backends:
        backend.fp32_precision = "ieee"
    try:
        yield
    finally:
        for backend, precision in zip(backends, before, strict=True):
            backend.fp32_precision = precision


class CapturedGraph(NamedTuple):
    pictures: Tensor
    replay: Callable[[], None]
    outputs: Outputs


class Graphs:
    """Calls the network through a graph for each shape, while there is room. A result lasts one call."""

    def __init__(self, network: Network) -> None:
        self._network = network
        self._graphs: dict[tuple[int, ...], CapturedGraph] = {}
        self._last_call: dict[tuple[int, ...], int] = {}
        self._calls = 0
        self._recorder = Recorder()

    def __call__(self, pictures: Tensor) -> Outputs:
        count = len(pictures)
        shape = (1 << (count - 1).bit_length(), *pictures.shape[1:])  # powers of two keep the graphs few
        self._calls += 1
        if shape not in self._graphs:
            if not self._make_room():
                outputs: Outputs = self._network(pictures)
                return outputs
            fixed = pictures.new_zeros(shape)
            self._graphs[shape] = CapturedGraph(fixed, *self._recorder.record(self._network, fixed))
        graph, self._last_call[shape] = self._graphs[shape], self._calls
        graph.pictures[:count] = pictures
        graph.replay()
        return Outputs(*(part[:count] for part in graph.outputs))

    def _make_room(self) -> bool:
        if len(self._graphs) >= MOST_GRAPHS:
            oldest = min(self._last_call, key=self._last_call.__getitem__)
            if self._calls - self._last_call[oldest] <= EVICTABLE_AFTER_CALLS:
                return False
            del self._graphs[oldest], self._last_call[oldest]
        return True


class Recorder:
    """The calls that need CUDA. Only one graph runs at a time, so all share one pool of memory.

    They are captured on one stream, since a block of the pool is reused only on the stream that freed it.
    """

    def __init__(self) -> None:
        self._pool = torch.cuda.graph_pool_handle()
        self._stream = torch.cuda.Stream()  # type: ignore[no-untyped-call]

    def record(self, network: Network, pictures: Tensor) -> tuple[Callable[[], None], Outputs]:
        graph = torch.cuda.CUDAGraph()
        self._stream.wait_stream(torch.cuda.current_stream())
        with torch.cuda.stream(self._stream):
            network(pictures)  # cuDNN picks its kernels and the anchors are uploaded: neither can be recorded
        torch.cuda.current_stream().wait_stream(self._stream)
        with torch.cuda.graph(graph, self._pool, self._stream, capture_error_mode="thread_local"):
            outputs = network(pictures)
        return graph.replay, outputs
