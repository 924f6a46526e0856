"""Converts a YOLO for OpenVINO. Run as a program, so that detector processes never hold torch."""

import json
import sys
from dataclasses import asdict
from pathlib import Path
from typing import Any

import torch

from bem.detectors.box_branch import BoxBranch, Layer
from bem.detectors.load import load_network
from bem.detectors.network import Tap
from bem.detectors.offline import go_offline
from bem.detectors.ultralytics_network import YoloNetwork
from bem.errors import BemError, writing


class Logits(torch.nn.Module):
    """The graph to export. It takes over `network`, which is of no other use afterwards."""

    def __init__(self, network: YoloNetwork) -> None:
        super().__init__()
        self.network = network
        stem = network.model.model[0].conv
        stem.weight.data = stem.weight.data.flip(1) / 255  # so that it takes BGR bytes as they are
        levels = [_layers(branch) for branch in network.box_branches]
        self.box_branch = BoxBranch(levels if all(levels) else [[]] * len(levels))
        necks = [network.model.model[index] for index in network.model.model[-1].f]
        self._maps = [Tap(layer) for layer in (necks if all(levels) else network.box_branches)]

    def forward(self, pictures: torch.Tensor) -> tuple[torch.Tensor, ...]:
        # The clamp changes no value. It keeps OpenVINO from transposing the picture there and back.
        classes, _ = self.network.logits(pictures.float().clamp(0, 255).permute(0, 3, 1, 2))
        maps = (tap.output.permute(0, 2, 3, 1) for tap in self._maps)
        return classes.amax(2), classes, *self.network.features(), *maps


def _layers(branch: Any) -> list[Layer]:
    """None, unless the branch is built as Ultralytics builds it by default."""
    *hidden, last = branch
    convolutions: list[Any] = [getattr(each, "conv", None) for each in hidden] + [last]
    kinds = [
        isinstance(each, torch.nn.Conv2d) and (each.kernel_size, each.padding, each.dilation, each.groups)
        for each in convolutions
    ]
    usual = [((3, 3), (1, 1), (1, 1), 1)] * len(hidden) + [((1, 1), (0, 0), (1, 1), 1)]
    if kinds != usual or not all(isinstance(each.act, torch.nn.SiLU) for each in hidden):
        return []
    return [
        Layer(each.weight.permute(2, 3, 1, 0).flatten(0, 2).numpy(), each.bias.numpy())
        for each in convolutions
    ]


def export(weights: Path, folder: Path) -> None:
    """Write `model.json` last. It is null for a model that is not a YOLO."""
    network = load_network(weights)
    facts = _convert(network, folder) if isinstance(network, YoloNetwork) else None
    (folder / "model.part").write_text(json.dumps(facts))
    (folder / "model.part").replace(folder / "model.json")


def _convert(network: YoloNetwork, folder: Path) -> dict[str, object]:
    go_offline()
    import openvino as ov

    stride = network.info.stride
    rows, columns = (stride * torch.export.Dim(name, min=2, max=128) for name in ("rows", "columns"))
    example = torch.zeros(1, 5 * stride, 6 * stride, 3, dtype=torch.uint8)
    try:
        logits = Logits(network)
        program = torch.export.export(logits, (example,), dynamic_shapes=({1: rows, 2: columns},))
        model = ov.convert_model(program)
    except OSError, MemoryError:
        raise  # these may pass, so they are not recorded
    except Exception as error:  # an unusual layer can fail anywhere in either library
        return {"problem": str(error).strip().partition("\n")[0]}
    ov.save_model(model, folder / "model.xml", compress_to_fp16=False)
    logits.box_branch.save(folder / "boxes.safetensors")
    return {"info": asdict(network.info), "strides": network.strides, "needs_nms": network.needs_nms}


if __name__ == "__main__":
    try:
        with writing(f"the converted model in {sys.argv[2]}"):
            export(Path(sys.argv[1]), Path(sys.argv[2]))
    except BemError as error:
        sys.exit(str(error))
