import os

import pytest

from bem.detectors.offline import go_offline
from tests.detectors.models import real_yolo

go_offline()


@pytest.fixture(scope="session")
def yolo():
    if real_yolo() is None:
        (pytest.fail if os.environ.get("CI") else pytest.skip)(
            "yolo11n.pt is not at hand and cannot be fetched"
        )
    return real_yolo()
