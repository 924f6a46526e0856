"""Serves /metrics, /healthz and /readyz."""

import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from http import HTTPStatus
from http.server import ThreadingHTTPServer

from prometheus_client import CollectorRegistry, MetricsHandler

from bem.errors import BemError

Probe = Callable[[], str | None]
"""Gives the reason why the answer is no, or None."""


@contextmanager
def serve(host: str, port: int, metrics: CollectorRegistry, probes: dict[str, Probe]) -> Iterator[int]:
    """Yields the port."""

    class Handler(MetricsHandler):
        registry = metrics
        timeout = 30

        def do_GET(self) -> None:
            path = self.path.partition("?")[0]
            if path == "/metrics":
                super().do_GET()
            elif path in probes:
                problem = probes[path]()
                self.send_response(HTTPStatus.SERVICE_UNAVAILABLE if problem else HTTPStatus.OK)
                self.send_header("Content-Type", "text/plain; charset=utf-8")
                self.end_headers()
                self.wfile.write(f"{problem or 'ok'}\n".encode())
            else:
                self.send_error(HTTPStatus.NOT_FOUND, f"Try /metrics, {' or '.join(probes)}")

    try:
        server = ThreadingHTTPServer((host, port), Handler)
    except OSError as error:
        raise BemError(
            f"Cannot serve metrics on {host}:{port} ({error.strerror}): choose another --metrics-port"
        ) from None
    with server:
        threading.Thread(target=server.serve_forever, name="metrics", daemon=True).start()
        try:
            yield server.server_port
        finally:
            server.shutdown()
