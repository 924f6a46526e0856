"""Any model through torch, on the CPU or a GPU."""

import logging
from collections import defaultdict
from collections.abc import Sequence

import torch
from torch import Tensor
from torchvision.ops import batched_nms

from bem.detectors.boxes import MAX_BOXES, NMS_IOU
from bem.detectors.inputs import in_view, input_size, paint
from bem.detectors.interface import Job, Sight
from bem.detectors.network import Network, Outputs
from bem.detectors.settings import DetectorSettings
from bem.errors import UnreadableFrame


class TorchDetector:
    def __init__(self, network: Network, settings: DetectorSettings, device: str, threads: int) -> None:
        torch.set_num_threads(threads)
        self.info, self._network, self._exact = network.info, network, settings.exact

    @torch.inference_mode()
    def detect(self, jobs: Sequence[Job]) -> list[Sight | UnreadableFrame]:
        results = []
        for job in jobs:
            w, h = input_size(job, self._network.framing)
            x = torch.empty(1, h, w, 3, dtype=torch.uint8)
            try:
                paint(job, self._network.framing, self._exact, x[0].numpy())
            except UnreadableFrame as error:
                results.append(error)
                continue
            xyxy, scores, classes, features, embedding = (part[0] for part in self._network(x))
            kept = (scores > job.floor).nonzero()[:, 0]
            order = (
                batched_nms(xyxy[kept], scores[kept], classes[kept], NMS_IOU)
                if self._network.needs_nms
                else scores[kept].argsort(descending=True)
            )
            kept = kept[order[:MAX_BOXES]]
            sight = Sight(
                xyxy[kept].numpy(),
                scores[kept].numpy(),
                classes[kept].numpy(),
                features.contiguous().numpy(),
                embedding.numpy() if job.embed else None,
            )
            results.append(in_view(sight, job, self._network.framing))
        return results
