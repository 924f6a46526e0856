"""Ultralytics' models: YOLO in all its versions, YOLO-World and RT-DETR."""

from pathlib import Path
from typing import Any

import torch
from torch import Tensor

from bem.detectors.interface import ModelInfo
from bem.detectors.network import Cells, Network, Outputs, Tap, corners, tap_backbone
from bem.detectors.weights import fingerprint
from bem.offline import go_offline


class UltralyticsNetwork(Network):
    def __init__(self, weights: Path) -> None:
        super().__init__()
        go_offline()
        from ultralytics.nn.autobackend import check_class_names
        from ultralytics.nn.modules import RTDETRDecoder, WorldDetect
        from ultralytics.nn.tasks import load_checkpoint

        model = load_checkpoint(weights)[0]
        if model.task not in ("detect", "segment", "pose"):
            raise ValueError(f"its task is {model.task}, which gives no upright boxes")
        if model.yaml.get("channels", 3) != 3:
            raise ValueError("it was not trained on pictures of three channels")
        head = model.model[-1]
        queries, world = isinstance(head, RTDETRDecoder), isinstance(head, WorldDetect)
        if not queries:
            head.end2end = False  # as `predict` has it: the head with NMS, where a model has both
        self.model: Any = model.fuse(verbose=False).requires_grad_(False)
        self.shallow, self.deep = tap_backbone(model, list(model.model[: len(model.yaml["backbone"])]))
        self.cells = Cells(self.shallow.output.shape[1])
        self.framing = "stretched" if queries else "padded"
        self.needs_nms = not (queries or head.end2end)
        names = check_class_names(model.names)
        self.info = ModelInfo(
            names=tuple(names[index] for index in range(len(names))),
            family="detr" if queries else "world" if world else "yolo",
            fingerprint=fingerprint(weights),
            stride=max(int(model.stride.max()), 32),
            takes_canvases=not queries,
        )

    def forward(self, pictures: Tensor) -> Outputs:
        rows = self.model(pictures.flip(3).permute(0, 3, 1, 2).float() / 255)[0]
        rows = (rows[0] if isinstance(rows, tuple) else rows).float()  # a mask head adds its prototypes
        if self.needs_nms:
            xyxy = corners(rows[:, :4].mT)
            scores, classes = rows[:, 4 : 4 + len(self.info.names)].max(1)
        else:
            xyxy, scores, classes = rows[..., :4], rows[..., 4], rows[..., 5].long()
        if self.framing == "stretched":
            xyxy = corners(xyxy) * pictures.shape[1]
        return Outputs(xyxy, scores, classes, self.cells(self.shallow.output), self.deep.output.mean((2, 3)))


class Logits(torch.nn.Module):
    """A YOLO up to its last convolutions, for export. It takes over `network`, which is of no use after."""

    def __init__(self, network: UltralyticsNetwork) -> None:
        super().__init__()
        self.network = network
        stem, head = network.model.model[0].conv, network.model.model[-1]
        stem.weight.data = stem.weight.data.flip(1) / 255  # so that it takes BGR bytes as they are
        sides, classes = (head.cv2, head.cv3) if network.needs_nms else (head.one2one_cv2, head.one2one_cv3)
        self.sides = [Tap(level) for level in sides]
        self.classes = [Tap(level) for level in (head.cv4 if network.info.family == "world" else classes)]
        self.strides = [int(stride) for stride in head.stride]
        head.training = True  # this flag alone, not train(): the head then stops before it decodes

    def forward(self, pictures: Tensor) -> tuple[Tensor, ...]:
        network = self.network
        network.model(pictures.permute(0, 3, 1, 2).float())
        sides, classes = (
            torch.cat([tap.output.permute(0, 2, 3, 1).flatten(1, 2) for tap in taps], 1)
            for taps in (self.sides, self.classes)
        )
        features, embedding = network.cells(network.shallow.output), network.deep.output.mean((2, 3))
        return classes.amax(2), classes, sides, features, embedding
