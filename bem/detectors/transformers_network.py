"""The DETR family, through Hugging Face transformers."""

from collections.abc import Callable
from functools import partial
from pathlib import Path

import torch
from torch import Tensor, nn

from bem.detectors.interface import ModelInfo
from bem.detectors.network import Network, Outputs, corners, top_pairs
from bem.detectors.offline import go_offline
from bem.detectors.weights import fingerprint


class TransformersNetwork(Network):
    def __init__(self, folder: Path) -> None:
        go_offline()
        from transformers import AutoImageProcessor, AutoModelForObjectDetection
        from transformers.utils import logging

        logging.set_verbosity_error()
        logging.disable_progress_bar()
        safely = {"local_files_only": True, "trust_remote_code": False}
        processor = AutoImageProcessor.from_pretrained(folder, **safely)
        model = AutoModelForObjectDetection.from_pretrained(
            folder, use_safetensors=True, dtype=torch.float32, **safely
        )
        backbone = next((module for name, module in model.named_modules() if name.endswith("backbone")), None)
        labels = model.config.id2label
        names = tuple(labels.get(index, str(index)) for index in range(len(labels)))
        info = ModelInfo(names, "detr", fingerprint(folder), takes_canvases=False)
        super().__init__(model, [] if backbone is None else backbone.modules(), info)
        self.mean = nn.Buffer(255 * torch.tensor(processor.image_mean if processor.do_normalize else 0.0))
        self.deviation = nn.Buffer(255 * torch.tensor(processor.image_std if processor.do_normalize else 1.0))
        self.framing = "stretched" if processor.size.get("height") else "scaled"
        self.takes_bf16 = model.config.model_type == "detr"
        if self.takes_bf16:
            model.bbox_predictor.forward = partial(_in_32_bits, model.bbox_predictor.forward)

    def forward(self, pictures: Tensor) -> Outputs:
        with self.autocast(pictures):
            found = self.model(((pictures.flip(3) - self.mean) / self.deviation).permute(0, 3, 1, 2))
        logits, boxes, count = found.logits.float(), corners(found.pred_boxes.float()), len(self.info.names)
        if logits.shape[2] > count:  # the first DETR has a class for "no object"; later ones score each alone
            scores, classes = logits.softmax(2)[..., :count].max(2)
        else:
            boxes, scores, classes = top_pairs(boxes, logits.sigmoid(), logits.shape[1])
        xyxy = boxes * boxes.new_tensor((pictures.shape[2], pictures.shape[1]) * 2)
        return Outputs(xyxy, scores, classes, *self.features())


def _in_32_bits(layer: Callable[[Tensor], Tensor], hidden: Tensor) -> Tensor:
    with torch.autocast(hidden.device.type, enabled=False):
        return layer(hidden.float())
