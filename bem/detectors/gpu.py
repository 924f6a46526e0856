"""What a GPU does differently: it decodes and letterboxes JPEGs itself, and replays CUDA graphs."""

import logging
import warnings
from collections.abc import Callable, Sequence
from contextlib import suppress
from functools import cache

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


def paint_on_device(requests: Sequence[InferenceRequest], framing: Framing, pictures: Tensor) -> set[int]:
    """Paint the requests whose frames are plain JPEGs into `pictures`, and say which those were."""
    files = {index: request.image for index, request in enumerate(requests) if _is_plain_jpeg(request)}
    if not files:
        return set()
    data = [torch.frombuffer(bytearray(file), dtype=torch.uint8) for file in files.values()]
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


class Graphs:
    """Calls the network through a graph for each shape. A result lasts until the next call."""

    def __init__(self, network: Network) -> None:
        self._network = network
        self._graphs: dict[tuple[int, ...], tuple[Tensor, Callable[[], None], Outputs]] = {}
        self._recorder = Recorder()

    def __call__(self, pictures: Tensor) -> Outputs:
        count = len(pictures)
        shape = (1 << (count - 1).bit_length(), *pictures.shape[1:])  # powers of two keep the graphs few
        if shape not in self._graphs:
            fixed = pictures.new_zeros(shape)
            self._graphs[shape] = fixed, *self._recorder.record(self._network, fixed)
        fixed, replay, outputs = self._graphs[shape]
        fixed[:count] = pictures
        replay()
        return Outputs(*(part[:count] for part in outputs))


class Recorder:
    """The calls that need CUDA. Its graphs share one pool of memory, since only one runs at a time."""

    def __init__(self) -> None:
        self._pool = torch.cuda.graph_pool_handle()

    def record(self, network: Network, pictures: Tensor) -> tuple[Callable[[], None], Outputs]:
        stream, graph = torch.cuda.Stream(), torch.cuda.CUDAGraph()  # type: ignore[no-untyped-call]
        stream.wait_stream(torch.cuda.current_stream())
        with torch.cuda.stream(stream):
            network(pictures)  # cuDNN picks its kernels and the anchors are uploaded: neither can be recorded
        torch.cuda.current_stream().wait_stream(stream)
        with torch.cuda.graph(graph, self._pool, stream, capture_error_mode="thread_local"):
            outputs = network(pictures)
        return graph.replay, outputs
