"""The DETR family, through Hugging Face transformers."""

from pathlib import Path
from typing import Any

import torch
from torch import Tensor

from bem.detectors.interface import ModelInfo
from bem.detectors.network import Cells, Network, Outputs, corners, tap_backbone
from bem.detectors.weights import fingerprint
from bem.offline import go_offline


class TransformersNetwork(Network):
    mean: Tensor
    deviation: Tensor

    def __init__(self, folder: Path) -> None:
        super().__init__()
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
        self.model: Any = model.eval().requires_grad_(False)
        backbones = [module for name, module in model.named_modules() if name.endswith("backbone")]
        if not backbones:
            raise ValueError("it has no convolutional backbone to learn a background from")
        self.shallow, self.deep = tap_backbone(model, list(backbones[0].modules()))
        self.cells = Cells(self.shallow.output.shape[1])
        normalised = processor.do_normalize
        for name, values, plain in (
            ("mean", processor.image_mean, 0.0),
            ("deviation", processor.image_std, 1.0),
        ):
            self.register_buffer(name, 255 * torch.tensor(values if normalised else plain))
        self.framing = "stretched" if processor.size.get("height") else "scaled"
        self.needs_nms = False
        labels = model.config.id2label
        names = tuple(labels.get(index, str(index)) for index in range(len(labels)))
        self.info = ModelInfo(names, "detr", fingerprint(folder), takes_canvases=False)

    def forward(self, pictures: Tensor) -> Outputs:
        found = self.model(((pictures.flip(3) - self.mean) / self.deviation).permute(0, 3, 1, 2))
        logits, boxes, count = found.logits.float(), corners(found.pred_boxes.float()), len(self.info.names)
        if logits.shape[2] > count:  # the first DETR has a class for "no object"; later ones score each alone
            scores, classes = logits.softmax(2)[..., :count].max(2)
        else:
            scores, index = logits.sigmoid().flatten(1).topk(logits.shape[1])
            classes, boxes = index % count, boxes.take_along_dim((index // count)[..., None], 1)
        height, width = pictures.shape[1:3]
        xyxy = torch.stack([boxes[..., side] * (width, height)[side % 2] for side in range(4)], 2)
        return Outputs(xyxy, scores, classes, self.cells(self.shallow.output), self.deep.output.mean((2, 3)))
