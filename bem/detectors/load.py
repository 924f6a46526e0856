"""Chooses a back end, and loads the model on it."""

from importlib.util import find_spec
from pathlib import Path
from typing import TYPE_CHECKING

import cv2

from bem.detectors.devices import device_of
from bem.detectors.export_runtimes import InOpenVino, InUltralytics
from bem.detectors.exported_detector import ExportedDetector
from bem.detectors.first_layers import FirstLayers
from bem.detectors.formats import graph_file, is_export
from bem.detectors.interface import Detector
from bem.detectors.openvino_detector import OpenVinoDetector, exported
from bem.detectors.settings import DetectorSettings
from bem.detectors.weights import find_weights, fingerprint, loading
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
    pace = threads, precompile, split_frames
    if settings.boxes == "given":
        return FirstLayers(settings, *pace)
    device = device_of(settings)
    if is_export(weights):
        runtime = _runtime_for(weights, settings, device, pace)
        return ExportedDetector(runtime, FirstLayers(settings, *pace), fingerprint(weights))
    if device == "cpu" and settings.backend != "torch" and (folder := exported(weights)):
        return OpenVinoDetector(folder, settings, *pace)
    if settings.backend == "openvino":
        raise BemError("The openvino back end runs YOLO models, on the CPU. Leave `backend` at auto.")
    import torch

    from bem.detectors.torch_detector import TorchDetector

    network = load_network(weights)
    torch.set_num_threads(threads)
    return TorchDetector(network, settings, device, as_gpu=device != "cpu")


def load_network(weights: Path) -> Network:
    from bem.detectors.transformers_network import TransformersNetwork
    from bem.detectors.ultralytics_network import load_ultralytics

    with loading(weights):
        return TransformersNetwork(weights) if weights.is_dir() else load_ultralytics(weights)


def _runtime_for(
    weights: Path, settings: DetectorSettings, device: str, pace: tuple[int, bool, bool]
) -> InOpenVino | InUltralytics:
    """OpenVINO where it can, unless a GPU is asked for or ONNX Runtime is there to use one."""
    file = graph_file(weights)
    on_gpu = device != "cpu" and (settings.device != "auto" or find_spec("onnxruntime"))
    with loading(weights):
        if file and settings.backend != "torch" and not (on_gpu and file.suffix.lower() == ".onnx"):
            return InOpenVino(file, settings, *pace)
        if settings.backend == "openvino":
            raise BemError(f"OpenVINO cannot run {weights.name} on {device}. Leave `backend` at auto.")
        return InUltralytics(weights, settings, device)
