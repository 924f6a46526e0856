"""Fixtures that all parts share."""

import socket
import sys
from contextlib import ExitStack
from pathlib import Path

import pytest

from bem_cli.broker import Broker
from tests.detectors.models import real_yolo
from tests.programs import give_up
from tests.support import SHARED, RunningService, isolated_settings

# torch imports its GPU compiler if it can. Nothing here uses it, and it reports its own leaks at exit.
sys.modules["triton"] = None


@pytest.fixture(scope="session")
def shared():
    """Footage that lies beside the checkout and is no part of it."""
    if not (SHARED / "scenes").is_dir():
        give_up("needs the footage in ../shared")
    return SHARED


@pytest.fixture(scope="session")
def weights():
    """YOLO11n, from ../shared or else downloaded. DETR is too slow and too poor on tiny frames."""
    if (path := real_yolo()) is None:
        give_up("needs yolo11n.pt, from ../shared or a download")
    return Path(path)


@pytest.fixture(scope="session")
def real_small_model(weights):
    """The same, as a value for the setting `model`."""
    return str(weights)


@pytest.fixture(scope="session")
def broker():
    with Broker() as broker:
        yield broker


@pytest.fixture
def settings(broker):
    return isolated_settings(broker)


@pytest.fixture
def refusing():
    """HOST:PORT that the test holds and does not listen on."""
    with socket.socket() as held:
        held.bind(("127.0.0.1", 0))
        yield f"127.0.0.1:{held.getsockname()[1]}"


@pytest.fixture
def run_service():
    with ExitStack() as stack:
        yield lambda settings: stack.enter_context(RunningService(settings))
