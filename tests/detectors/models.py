"""Real weights for tests."""

from functools import cache
from pathlib import Path

from bem.detectors.settings import DetectorSettings
from bem.detectors.weights import WeightsUnavailable, find_weights

SHARED = Path(__file__).resolve().parents[3] / "shared"
DETR = "facebook/detr-resnet-50"


@cache
def real_yolo():
    """The path of YOLO11n, or None where it is neither at hand nor to be downloaded."""
    shared = SHARED / "models"
    try:
        return str(find_weights(DetectorSettings(models=shared if shared.is_dir() else None)))
    except WeightsUnavailable:
        return None


def real_model():
    """A value for --model that sees people: YOLO11n, else DETR, which is some twenty times slower."""
    return real_yolo() or DETR
