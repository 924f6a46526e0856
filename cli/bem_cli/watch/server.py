"""Starts and stops the page."""

import logging
import socket
import threading
from collections.abc import Callable, Iterator
from contextlib import closing, contextmanager
from functools import partial

import cv2
import uvicorn
from kafka.errors import KafkaError

from bem.errors import BemError
from bem_actors.kafka.frame_store import FrameStore
from bem_actors.settings import Settings
from bem_actors.settings.watch import WatchSettings
from bem_cli.watch.access import AccessControl, check_exposure
from bem_cli.watch.app import make_app
from bem_cli.watch.overview import Overview
from bem_cli.watch.probe import probe
from bem_cli.watch.recall import recall
from bem_cli.watch.snapshots import Snapshots

log = logging.getLogger(__name__)
RETRY_S = 5


def listen(watch: WatchSettings) -> socket.socket:
    check_exposure(watch)
    family = socket.AF_INET6 if ":" in watch.host else socket.AF_INET
    try:
        return socket.create_server((watch.host, watch.port), family=family)
    except OSError as error:
        raise BemError(f"cannot listen on {watch.host} port {watch.port}: {error.strerror}") from None


@contextmanager
def serving(settings: Settings, overview: Overview, listener: socket.socket) -> Iterator[str]:
    """Serves the overview on a thread, and yields the page's address, with the token if it made one."""
    cv2.setNumThreads(1)  # its pool would spin between pictures
    with (
        closing(FrameStore(settings)) as frames,
        _in_background(partial(probe, settings, overview.intake)),
        _in_background(partial(recall, settings, overview)),
    ):
        app = AccessControl(
            make_app(settings, overview, Snapshots(frames, settings.max_pixels)), settings.watch
        )
        config = uvicorn.Config(
            app,
            lifespan="off",
            ws="none",
            log_config=None,
            log_level="warning",  # an access log would hold the token
            access_log=False,
            server_header=False,
            timeout_graceful_shutdown=2,
        )
        server = uvicorn.Server(config)
        thread = threading.Thread(target=server.run, args=([listener],), daemon=True)
        host, port = listener.getsockname()[:2]
        thread.start()
        try:
            address = f"http://[{host}]:{port}/" if ":" in host else f"http://{host}:{port}/"
            yield f"{address}?token={app.made_token}" if app.made_token else address
        finally:
            server.should_exit = True
            thread.join()


@contextmanager
def _in_background(task: Callable[[threading.Event], None]) -> Iterator[None]:
    """Runs the task on a thread, and again if Kafka fails it. The event tells it to stop."""
    stopping = threading.Event()

    def run() -> None:
        while not stopping.is_set():
            try:
                return task(stopping)
            except (KafkaError, BemError) as error:
                log.warning("Cannot read from Kafka: %s", error)
                stopping.wait(RETRY_S)

    thread = threading.Thread(target=run, daemon=True)
    thread.start()
    try:
        yield
    finally:
        stopping.set()
        thread.join(RETRY_S)
