"""Chooses a back end, and loads the model on it."""

from pathlib import Path
from typing import TYPE_CHECKING

import cv2

from bem.detectors.devices import device_of
from bem.detectors.interface import Detector
from bem.detectors.openvino_detector import OpenVinoDetector, exported
from bem.detectors.settings import DetectorSettings
from bem.detectors.weights import find_weights
from bem.errors import BemError

if TYPE_CHECKING:
    from bem.detectors.network import Network


def load_detector(
    settings: DetectorSettings,
    threads: int | None = None,
    *,
    precompile: bool = False,
    split_frames: bool = True,
) -> Detector:
    """The model with greedy NMS. `bem.nms.load` adds the learned NMS that `nms_weights` names.

    `threads` is the number of cores to use; unset, all that this process may. `precompile` builds a faster
    model for each input shape at once, which pays in a process that runs for hours. `split_frames` gives
    all the cores to a frame that comes alone, which pays if the machine has nothing else to do.
    """
    weights, threads = find_weights(settings), threads or cv2.getNumberOfCPUs()
    device = device_of(settings)
    if device == "cpu" and settings.backend != "torch" and (folder := exported(weights)):
        return OpenVinoDetector(folder, settings, threads, precompile, split_frames)
    if settings.backend == "openvino":
        raise BemError("The openvino back end runs YOLO models, on the CPU. Leave `backend` at auto.")
    import torch

    from bem.detectors.torch_detector import TorchDetector

    network = load_network(weights)
    torch.set_num_threads(threads)
    return TorchDetector(network, settings, device, as_gpu=device != "cpu")


def load_network(weights: Path) -> "Network":
    from bem.detectors.transformers_network import TransformersNetwork
    from bem.detectors.ultralytics_network import load_ultralytics

    try:
        return TransformersNetwork(weights) if weights.is_dir() else load_ultralytics(weights)
    except Exception as error:  # a foreign or damaged file can fail anywhere in either library
        cause = str(error).strip().partition("\n")[0].removeprefix("ERROR ❌️ ")
        raise BemError(f"Cannot load the model {weights}: {cause}") from error
