import pytest

from tests.support import isolated_settings


@pytest.fixture(scope="session")
def small(broker, real_small_model):
    """Makes settings of their own for a quick service."""
    return lambda **changes: isolated_settings(broker, **{"model": real_small_model, "imgsz": 320} | changes)
