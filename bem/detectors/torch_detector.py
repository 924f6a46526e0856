"""Any model through torch, on the CPU or a GPU."""

import logging
from collections import defaultdict
from collections.abc import Callable, Iterator, Sequence
from contextlib import nullcontext
from dataclasses import replace

import numpy as np
import torch
from torch import Tensor
from torchvision.ops import batched_nms

from bem.detectors.boxes import MAX_BOXES, MAX_RAW_BOXES
from bem.detectors.gpu import Graphs, paint_on_device, without_tf32
from bem.detectors.inputs import in_view, input_size, paint
from bem.detectors.interface import DetectorOutput, InferenceRequest, Raw
from bem.detectors.network import Network, Outputs
from bem.detectors.settings import DetectorSettings
from bem.errors import BemError, UnreadableFrame
from bem.media.pictures import Size

log = logging.getLogger(__name__)

GPU_BATCH = 32
BGR_TO_GREY = 0.114, 0.587, 0.299
Results = dict[int, DetectorOutput | UnreadableFrame]


class TorchDetector:
    def __init__(self, network: Network, settings: DetectorSettings, device: str, as_gpu: bool) -> None:
        """`as_gpu` turns on batches, graphs and decoding on the device."""
        self.info, self._exact, self._as_gpu = network.info, settings.exact, as_gpu
        self._device, self._nms_iou = torch.device(device), settings.nms_iou
        self._network = network.to(self._device)
        if self._device.type == "cuda" and not settings.exact:
            network.halve(torch.float16)
        elif network.takes_bf16 and not settings.exact and torch.cpu.get_capabilities().get("avx512_bf16"):
            network.halve(torch.bfloat16)
        self.precision = {torch.float16: "f16", torch.bfloat16: "bf16", torch.float32: "f32"}[network.dtype]
        self.batch_size = GPU_BATCH if as_gpu else 1
        self._forward: Callable[[Tensor], Outputs] | None = None

    @torch.inference_mode()
    def detect(self, requests: Sequence[InferenceRequest]) -> list[DetectorOutput | UnreadableFrame]:
        results: Results = {}
        with (
            torch.cuda.device(self._device) if self._device.type == "cuda" else nullcontext(),
            without_tf32() if self._as_gpu and self._exact else nullcontext(),
        ):
            while not self._run(requests, results):
                self._forward = None  # gives up the graphs' memory
                torch.cuda.empty_cache()
        return [results[index] for index in range(len(requests))]

    def _run(self, requests: Sequence[InferenceRequest], results: Results) -> bool:
        """Fill in the missing results. If memory runs out first, make batches smaller and return False."""
        if self._forward is None:
            self._forward = (
                Graphs(self._network) if self._as_gpu and self._network.capturable else self._network
            )
        batches = list(self._batches(requests, results))
        painted = (self._paint([requests[index] for index in batch], size) for size, batch in batches)
        try:
            ahead = next(painted, None)
            for _, batch in batches:
                assert ahead is not None
                pictures, refused = ahead
                outputs = self._forward(pictures)
                ahead = next(painted, None)  # what the CPU decodes overlaps with the GPU's work
                read = self._read(outputs, pictures, [requests[index] for index in batch])
                results |= {index: refused.get(row, read[row]) for row, index in enumerate(batch)}
        except torch.OutOfMemoryError as error:
            largest = max(len(batch) for _, batch in batches)
            if largest == 1 and self.batch_size == 1:
                raise BemError(f"{self._device} has too little free memory for one frame.") from error
            self.batch_size = 1 << max((largest - 1).bit_length() - 1, 0)
            log.warning("%s ran out of memory: batches now hold %d frames", self._device, self.batch_size)
            return False
        return True

    def _batches(
        self, requests: Sequence[InferenceRequest], done: Results
    ) -> Iterator[tuple[Size, list[int]]]:
        alike = defaultdict(list)
        for index, request in enumerate(requests):
            if index not in done:
                alike[input_size(request, self._network.framing)].append(index)
        for size, indices in alike.items():
            for start in range(0, len(indices), self.batch_size):
                yield size, indices[start : start + self.batch_size]

    def _paint(
        self, requests: list[InferenceRequest], size: Size
    ) -> tuple[Tensor, dict[int, UnreadableFrame]]:
        framing, shape = self._network.framing, (size[1], size[0], 3)
        pictures = torch.zeros((len(requests), *shape), dtype=torch.uint8, device=self._device)
        done = paint_on_device(requests, framing, pictures) if self._as_gpu and not self._exact else set()
        refused = {}
        for row in set(range(len(requests))) - done:
            picture = np.empty(shape, np.uint8)
            try:
                paint(requests[row], framing, self._exact, picture)
                pictures[row].copy_(torch.from_numpy(picture), non_blocking=True)
            except UnreadableFrame as error:
                refused[row] = error
        return pictures, refused

    def _read(
        self, outputs: Outputs, pictures: Tensor, requests: list[InferenceRequest]
    ) -> list[DetectorOutput]:
        """One NMS for the whole batch, and two copies back from the device."""
        raw = [request.raw and self._network.needs_nms for request in requests]
        floors = outputs.scores.new_tensor(
            [1 if raw[row] else request.floor for row, request in enumerate(requests)]
        )
        chosen = (outputs.scores > floors[:, None]).nonzero(as_tuple=True)
        xyxy, scores, classes, rows = *(part[chosen] for part in outputs[:3]), chosen[0]
        if self._network.needs_nms:  # in 64 bits, as it keeps groups apart by adding large offsets
            groups = rows * len(self.info.names) + classes
            kept = batched_nms(xyxy.double(), scores.double(), groups, self._nms_iou)
        else:
            kept = scores.argsort(descending=True, stable=True)
        parts = torch.column_stack([xyxy, scores, classes, rows])[kept], outputs.features, outputs.embedding
        flat = torch.cat([part.flatten() for part in parts]).cpu().numpy()
        ends = np.cumsum([part.numel() for part in parts[:-1]])
        table, features, embedding = (
            a.reshape(b.shape) for a, b in zip(np.split(flat, ends), parts, strict=True)
        )
        greys = (pictures.float() @ outputs.features.new_tensor(BGR_TO_GREY)).round().byte().cpu().numpy()
        results = []
        for row, request in enumerate(requests):
            own = table[table[:, 6] == row][:MAX_BOXES]
            boxes = own[:, :4].copy(), own[:, 4].copy(), own[:, 5].astype(np.int64)
            output = DetectorOutput(
                *boxes,
                features[row].copy(),
                greys[row].copy(),
                embedding[row].copy() if request.embed else None,
            )
            if raw[row]:
                output = _before_nms(
                    output, Outputs(*(part[row] for part in outputs)), pictures[row], request.floor
                )
            results.append(in_view(output, request, self._network.framing))
        return results


def _before_nms(output: DetectorOutput, outputs: Outputs, picture: Tensor, floor: float) -> DetectorOutput:
    """`outputs` are those of one picture."""
    order = outputs.scores.argsort(descending=True, stable=True)[:MAX_RAW_BOXES]
    kept = order[outputs.scores[order] > floor]
    xyxy, scores, classes, side_logits = (
        part[kept].float().cpu().numpy() for part in (*outputs[:3], outputs.side_logits)
    )
    raw = Raw(side_logits, picture.cpu().numpy())
    return replace(output, xyxy=xyxy, scores=scores, classes=classes.astype(np.int64), raw=raw)
