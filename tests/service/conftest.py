import pytest

from tests.detectors.models import real_yolo
from tests.support import isolated_settings


@pytest.fixture(scope="session")
def model():
    """The service's tests send thousands of frames, which only a small model gets through in time."""
    return real_yolo() or pytest.skip("needs yolo11n.pt, from ../shared or a download")


@pytest.fixture(scope="session")
def small(broker, model):
    """Makes settings of their own for a quick service."""
    return lambda **changes: isolated_settings(broker, **{"model": model, "imgsz": 320} | changes)
