"""Starts and stops the page."""

import socket
import threading
from collections.abc import Iterator
from contextlib import closing, contextmanager

import cv2
import uvicorn

from bem.errors import BemError
from bem_actors.kafka import clients
from bem_actors.settings import Settings
from bem_actors.settings.watch import WatchSettings
from bem_cli.watch.access import AccessControl, check_exposure
from bem_cli.watch.app import make_app
from bem_cli.watch.overview import Overview
from bem_cli.watch.snapshots import CONSUMER_OPTIONS, Snapshots


def listen(watch: WatchSettings) -> socket.socket:
    check_exposure(watch)
    family = socket.AF_INET6 if ":" in watch.host else socket.AF_INET
    try:
        return socket.create_server((watch.host, watch.port), family=family)
    except OSError as error:
        raise BemError(f"cannot listen on {watch.host} port {watch.port}: {error.strerror}") from None


@contextmanager
def serving(settings: Settings, overview: Overview, listener: socket.socket) -> Iterator[str]:
    """Serves the overview on a thread, and yields the page's address."""
    cv2.setNumThreads(1)  # its pool would spin between pictures
    with closing(clients.consumer(settings, **CONSUMER_OPTIONS)) as frames:
        app = make_app(overview, Snapshots(frames, settings.topics.frames, settings.max_pixels))
        config = uvicorn.Config(
            AccessControl(app, settings.watch),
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
            yield f"http://[{host}]:{port}/" if ":" in host else f"http://{host}:{port}/"
        finally:
            server.should_exit = True
            thread.join()
