"""Fixtures that all parts share."""

import os
import socket
from contextlib import ExitStack

import pytest

from bem_cli.broker import Broker
from tests.detectors.models import real_yolo
from tests.support import SHARED, RunningService, isolated_settings


@pytest.fixture(scope="session")
def shared():
    """Footage and weights that lie beside the checkout and are no part of it."""
    if not (SHARED / "scenes").is_dir():
        reason = "needs the footage and weights in ../shared"
        pytest.fail(reason) if os.environ.get("CI") == "true" else pytest.skip(reason)
    return SHARED


@pytest.fixture(scope="session")
def weights(shared):
    return shared / "models" / "yolo11n.pt"


@pytest.fixture(scope="session")
def real_small_model():
    """DETR, which otherwise stands in, is too slow for thousands of frames and too poor on tiny ones."""
    return real_yolo() or pytest.skip("needs yolo11n.pt, from ../shared or a download")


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
