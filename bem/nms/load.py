"""Loads the detector with the NMS that the settings name."""

from pathlib import Path
from typing import TYPE_CHECKING

import cv2

from bem.detectors.interface import Detector
from bem.detectors.load import load_detector
from bem.detectors.rescaling import RescalingDetector
from bem.detectors.settings import DetectorSettings
from bem.detectors.weights import find_weights

if TYPE_CHECKING:
    from bem.nms.learned import LearnedNms


def load_detector_with_nms(
    settings: DetectorSettings, threads: int | None = None, **options: bool
) -> Detector:
    """As `load_detector`, with the learned NMS of `nms_weights` if that is set, and able to magnify."""
    nms = load_nms(settings, find_weights(settings))
    detector = load_detector(settings, threads, **options)
    if nms is not None:
        from bem.nms.detector import LearnedDetector  # SciPy is slow to import

        detector = LearnedDetector(detector, nms, settings.nms_iou)
    if settings.boxes == "given" or not detector.info.takes_canvases:
        return detector
    return RescalingDetector(detector, settings.exact, threads or cv2.getNumberOfCPUs())


def load_nms(settings: DetectorSettings, weights: Path) -> LearnedNms | None:
    """The learned NMS that the settings name, if they do. It must have been trained for `weights`."""
    if settings.nms_weights is None:
        return None
    from bem.nms.learned import LearnedNms

    return LearnedNms.load(settings.nms_weights.expanduser(), weights)
