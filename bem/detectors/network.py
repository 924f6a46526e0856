"""What the torch models of all families share."""

from collections.abc import Iterable
from typing import Any, NamedTuple

import torch
from torch import Tensor, nn

from bem.detectors.features import SHALLOW_STRIDE, projection
from bem.detectors.inputs import Framing
from bem.detectors.interface import ModelInfo

TRIAL_SIDE = 192


class Outputs(NamedTuple):
    """For each picture of a batch: every candidate box in the input's pixels, and the features."""

    xyxy: Tensor
    scores: Tensor
    classes: Tensor
    features: Tensor
    embedding: Tensor
    side_logits: Tensor = torch.empty(0)
    """Only a YOLO gives these."""


class Network(nn.Module):
    """Maps uint8 BGR pictures, batch x height x width x 3, to `Outputs`."""

    framing: Framing = "padded"
    needs_nms = False
    takes_bf16 = False
    """Whether its boxes are known to stand bfloat16's 8 bits of precision."""
    capturable = False
    """Whether a forward pass stays on the device throughout, as a CUDA graph must."""

    def __init__(self, model: Any, backbone: Iterable[nn.Module], info: ModelInfo) -> None:
        super().__init__()
        self.model: Any = model.eval().requires_grad_(False)
        self.info, self.dtype = info, torch.float32
        self._shallow, self._deep, channels = _tap_backbone(model, backbone)
        self.projection = nn.Buffer(torch.tensor(projection(channels)))

    def halve(self, dtype: torch.dtype) -> None:
        """Run in this 16-bit type from now on."""
        self.dtype = dtype

    def autocast(self, pictures: Tensor) -> torch.autocast:
        return torch.autocast(pictures.device.type, self.dtype, enabled=self.dtype != torch.float32)

    def features(self) -> tuple[Tensor, Tensor]:
        """The cells' features, channels last, and the embedding, of the last forward pass."""
        cells = nn.functional.avg_pool2d(self._shallow.output, 2, ceil_mode=True).float()
        features = nn.functional.conv2d(cells, self.projection).permute(0, 2, 3, 1)
        return features, self._deep.output.float().mean((2, 3))


class Tap:
    """Keeps what a layer last returned."""

    def __init__(self, layer: nn.Module) -> None:
        layer.register_forward_hook(self._keep)

    def _keep(self, _layer: nn.Module, _inputs: object, output: Tensor) -> None:
        self.output = output


def _tap_backbone(model: nn.Module, layers: Iterable[nn.Module]) -> tuple[Tap, Tap, int]:
    """Taps on the last layers to give a stride-4 map and any map, and the first's number of channels."""
    maps: list[tuple[nn.Module, torch.Size]] = []

    def note(layer: nn.Module, _inputs: object, output: object) -> None:
        if isinstance(output, Tensor) and output.ndim == 4:
            maps.append((layer, output.shape))

    hooks = [layer.register_forward_hook(note) for layer in layers]
    with torch.no_grad():
        model(torch.zeros(1, 3, TRIAL_SIDE, TRIAL_SIDE))
    for hook in hooks:
        hook.remove()
    for layer, shape in reversed(maps):
        if shape[2] == shape[3] == TRIAL_SIDE // SHALLOW_STRIDE:
            return Tap(layer), Tap(maps[-1][0]), shape[1]
    raise ValueError("its backbone has no stride-4 map to learn a background from")


def corners(cxcywh: Tensor) -> Tensor:
    centre, half = cxcywh[..., :2], cxcywh[..., 2:] / 2
    return torch.cat([centre - half, centre + half], -1)


def top_pairs(boxes: Tensor, logits: Tensor, count: int) -> tuple[Tensor, Tensor, Tensor]:
    """The boxes, logits and classes of the best pairs of a box and a class."""
    pairs, classes = logits.flatten(1), logits.shape[2]
    best, index = pairs.topk(min(count, pairs.shape[1]))
    return boxes.take_along_dim((index // classes)[..., None], 1), best, index % classes
