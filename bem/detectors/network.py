"""What the torch models of all families share."""

from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor, nn

from bem.detectors.interface import FEATURE_DIMS, ModelInfo
from bem.detectors.inputs import Framing

SHALLOW_STRIDE = 4
TRIAL_SIDE = 192


class Outputs(NamedTuple):
    """For each picture of a batch: every candidate box in the input's pixels, and the features."""

    xyxy: Tensor
    scores: Tensor
    classes: Tensor
    features: Tensor
    embedding: Tensor


class Network(nn.Module):
    """Maps uint8 BGR pictures, batch x height x width x 3, to `Outputs`."""

    info: ModelInfo
    framing: Framing
    needs_nms: bool


class Cells(nn.Conv2d):
    """Pools a stride-4 map to cells and projects it to FEATURE_DIMS, channels last."""

    def __init__(self, channels: int) -> None:
        super().__init__(channels, FEATURE_DIMS, 1, bias=False)
        # Stored prototypes depend on this matrix. RandomState's stream is frozen, and the signs pin QR's.
        side = max(channels, FEATURE_DIMS)
        q, r = np.linalg.qr(np.random.RandomState(0).standard_normal((side, side)))
        basis = (q * np.sign(np.diag(r)))[:FEATURE_DIMS, :channels]
        self.weight.data = torch.tensor(basis, dtype=torch.float32)[..., None, None]

    def forward(self, input: Tensor) -> Tensor:
        return super().forward(nn.functional.avg_pool2d(input, 2, ceil_mode=True)).permute(0, 2, 3, 1)


class Tap:
    """Keeps what a layer last returned."""

    def __init__(self, layer: nn.Module, output: Tensor | None = None) -> None:
        self.output = torch.empty(0) if output is None else output
        layer.register_forward_hook(self._keep)

    def _keep(self, _layer: nn.Module, _inputs: object, output: Tensor) -> None:
        self.output = output


def tap_backbone(model: nn.Module, layers: list[nn.Module]) -> tuple[Tap, Tap]:
    """Taps on the last of `layers` to give a stride-4 map and the last to give any, found by a trial run."""
    maps: list[tuple[nn.Module, Tensor]] = []

    def note(layer: nn.Module, _inputs: object, output: object) -> None:
        if isinstance(output, Tensor) and output.ndim == 4 and output.shape[1] >= 8:
            maps.append((layer, output))

    hooks = [layer.register_forward_hook(note) for layer in layers]
    with torch.no_grad():
        model(torch.zeros(1, 3, TRIAL_SIDE, TRIAL_SIDE))
    for hook in hooks:
        hook.remove()
    shallow = [found for found in maps if found[1].shape[2:] == (TRIAL_SIDE // SHALLOW_STRIDE,) * 2]
    if not shallow:
        raise ValueError("its backbone has no stride-4 map to learn a background from")
    return Tap(*shallow[-1]), Tap(*maps[-1])


def corners(cxcywh: Tensor) -> Tensor:
    centre, half = cxcywh[..., :2], cxcywh[..., 2:] / 2
    return torch.cat([centre - half, centre + half], -1)
