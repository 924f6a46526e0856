"""Ultralytics' models: YOLO in all its versions, YOLO-World and RT-DETR."""

from pathlib import Path
from typing import Any

import torch
from torch import Tensor

from bem.detectors.boxes import MAX_BOXES, anchors
from bem.detectors.interface import ModelInfo
from bem.detectors.network import Network, Outputs, Tap, corners, top_pairs
from bem.detectors.offline import go_offline
from bem.detectors.weights import fingerprint


def load_ultralytics(weights: Path) -> Network:
    go_offline()
    import ultralytics.nn.tasks as tasks
    from ultralytics.nn.autobackend import check_class_names
    from ultralytics.nn.modules import RTDETRDecoder, WorldDetect

    tasks.SAFE_LOAD = True  # the program that uses us may have imported Ultralytics before go_offline
    model = tasks.load_checkpoint(weights)[0]
    if model.task not in ("detect", "segment", "pose"):
        raise ValueError(f"its task is {model.task}, which gives no upright boxes")
    if isinstance(model, tasks.YOLOEModel):
        raise ValueError("YOLOE is not supported")
    if model.yaml.get("channels", 3) != 3:
        raise ValueError("it was not trained on pictures of three channels")
    head, names = model.model[-1], check_class_names(model.names)
    queries = isinstance(head, RTDETRDecoder)
    if not queries:
        head.end2end = False  # as `predict` has it: the head with NMS, where a model has both
    model.fuse(verbose=False)
    info = ModelInfo(
        names=tuple(names[index] for index in range(len(names))),
        family="detr" if queries else "world" if isinstance(head, WorldDetect) else "yolo",
        fingerprint=fingerprint(weights),
        stride=max(int(model.stride.max()), 32),
        takes_canvases=not queries,
    )
    return (RtDetrNetwork if queries else YoloNetwork)(
        model, model.model[: len(model.yaml["backbone"])], info
    )


class RtDetrNetwork(Network):
    framing = "stretched"

    def forward(self, pictures: Tensor) -> Outputs:
        with self.autocast(pictures):
            rows = self.model(pictures.flip(3).permute(0, 3, 1, 2) / 255)[0].float()
        xyxy = corners(rows[..., :4]) * pictures.shape[1]
        return Outputs(xyxy, rows[..., 4], rows[..., 5].long(), *self.features())


class YoloNetwork(Network):
    """Stops the model at its last convolutions, and decodes boxes in 32 bits whatever it ran in."""

    takes_bf16 = capturable = True

    def __init__(self, model: Any, backbone: Any, info: ModelInfo) -> None:
        super().__init__(model, backbone, info)
        head = model.model[-1]
        self.needs_nms = not head.end2end
        self.strides = tuple(int(stride) for stride in head.stride)
        sides, classes = (head.cv2, head.cv3) if self.needs_nms else (head.one2one_cv2, head.one2one_cv3)
        if info.family == "world":
            classes = head.cv4
            model.register_buffer("txt_feats", vars(model).pop("txt_feats"))  # to follow the model's device
        self.box_branches = list(sides)
        self._taps = [Tap(level) for level in classes], [Tap(level) for level in sides]
        head.training = True  # this flag alone, not train(): the head then stops before it decodes
        self._anchors: dict[tuple[int, int], Tensor] = {}  # never dropped: CUDA graphs point into them

    def halve(self, dtype: torch.dtype) -> None:
        self.dtype = dtype
        self.model.to(dtype, memory_format=torch.channels_last)

    def logits(self, pixels: Tensor) -> tuple[Tensor, Tensor]:
        """Class logits and side logits, batch x candidates x values."""
        self.model(pixels)
        classes, sides = (
            torch.cat([tap.output.permute(0, 2, 3, 1).flatten(1, 2) for tap in taps], 1)
            for taps in self._taps
        )
        return classes, sides

    def forward(self, pictures: Tensor) -> Outputs:
        logits, side_logits = self.logits(pictures.flip(3).permute(0, 3, 1, 2).to(self.dtype) / 255)
        size = pictures.shape[2], pictures.shape[1]
        if size not in self._anchors:
            self._anchors[size] = torch.tensor(anchors(size, self.strides), device=pictures.device)
        sides, bins = torch.unflatten(side_logits.float(), 2, (4, -1)), side_logits.shape[2] // 4
        if bins > 1:
            sides = sides.softmax(3) * torch.arange(bins, device=sides.device)
        xyxy = self._anchors[size][:, :4] + self._anchors[size][:, 4:] * sides.sum(3)
        best, classes = logits.max(2)
        if not self.needs_nms:
            xyxy, best, classes = top_pairs(xyxy, logits, MAX_BOXES)
        return Outputs(xyxy, best.float().sigmoid(), classes, *self.features(), side_logits)
