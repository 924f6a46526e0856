import pytest

from bem.detectors.offline import go_offline

go_offline()


@pytest.fixture(scope="session")
def yolo(weights):
    return str(weights)
