"""Converts a YOLO for OpenVINO. Run as a program, so that detector processes never hold torch."""

import json
import sys
from dataclasses import asdict
from pathlib import Path

import torch

from bem.detectors.load import load_network
from bem.detectors.ultralytics_network import YoloNetwork
from bem.errors import BemError
from bem.offline import go_offline


class Logits(torch.nn.Module):
    """The graph to export. It takes over `network`, which is of no other use afterwards."""

    def __init__(self, network: YoloNetwork) -> None:
        super().__init__()
        self.network = network
        stem = network.model.model[0].conv
        stem.weight.data = stem.weight.data.flip(1) / 255  # so that it takes BGR bytes as they are

    def forward(self, pictures: torch.Tensor) -> tuple[torch.Tensor, ...]:
        # The clamp changes no value. It keeps OpenVINO from transposing the picture there and back.
        classes, sides = self.network.logits(pictures.float().clamp(0, 255).permute(0, 3, 1, 2))
        return classes.amax(2), classes, sides, *self.network.features()


def export(weights: Path, folder: Path) -> None:
    """Write `model.json` last. It is null for a model that is not a YOLO."""
    network = load_network(weights)
    facts = _convert(network, folder / "model.xml") if isinstance(network, YoloNetwork) else None
    (folder / "model.part").write_text(json.dumps(facts))
    (folder / "model.part").replace(folder / "model.json")


def _convert(network: YoloNetwork, target: Path) -> dict[str, object]:
    go_offline()
    import openvino as ov

    stride = network.info.stride
    rows, columns = (stride * torch.export.Dim(name, min=2, max=128) for name in ("rows", "columns"))
    example = torch.zeros(1, 5 * stride, 6 * stride, 3, dtype=torch.uint8)
    try:
        program = torch.export.export(Logits(network), (example,), dynamic_shapes=({1: rows, 2: columns},))
        model = ov.convert_model(program)
    except (OSError, MemoryError):
        raise  # these may pass, so they are not recorded
    except Exception as error:  # an unusual layer can fail anywhere in either library
        return {"problem": str(error).strip().partition("\n")[0]}
    ov.save_model(model, target, compress_to_fp16=False)
    return {"info": asdict(network.info), "strides": network.strides, "needs_nms": network.needs_nms}


if __name__ == "__main__":
    try:
        export(Path(sys.argv[1]), Path(sys.argv[2]))
    except BemError as error:
        sys.exit(str(error))
