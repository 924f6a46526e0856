import pytest

from tests.support import isolated_settings


@pytest.fixture(scope="session")
def model(real_small_model):
    return real_small_model


@pytest.fixture(scope="session")
def small(broker, model):
    """Makes settings of their own for a quick service."""
    return lambda **changes: isolated_settings(broker, **{"model": model, "imgsz": 320} | changes)
