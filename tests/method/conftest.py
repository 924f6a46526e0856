import pytest

from bem.nms.load import load_detector_with_nms
from bem.settings import PipelineSettings
from tests.method.watching import Watcher


@pytest.fixture(scope="session")
def detector(weights):
    return load_detector_with_nms(PipelineSettings(model=str(weights)))


@pytest.fixture
def watcher(detector):
    """Makes a camera that is shown scenes. `wrap` may change what its detector does."""
    return lambda wrap=lambda same: same, **settings: Watcher(wrap(detector), PipelineSettings(**settings))


@pytest.fixture
def warmed(watcher):
    """Makes a scene, and a camera that has watched its beginning for long enough to have learned it."""

    def make(scene, *wrap, **settings):
        return scene, watcher(*wrap, **settings).warm_up(scene)

    return make
