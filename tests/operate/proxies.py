"""Other servers on loopback: a proxy that adds TLS, and a site that is not ours."""

import ssl
import subprocess
import threading
from contextlib import contextmanager, suppress
from http.client import HTTPConnection
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

from tests.programs import need


class QuietHandler(BaseHTTPRequestHandler):
    def log_message(self, *_):
        pass

    def answer(self, status, headers, body):
        with suppress(OSError):  # the browser has moved on
            self.send_response_only(status)
            for name, value in headers:
                self.send_header(name, value)
            self.end_headers()
            self.wfile.write(body)


@contextmanager
def _serving(handler, tls=None):
    with ThreadingHTTPServer(("127.0.0.1", 0), handler) as server:
        if tls:
            server.socket = tls.wrap_socket(server.socket, server_side=True, do_handshake_on_connect=False)
        threading.Thread(target=server.serve_forever, args=(0.05,), daemon=True).start()
        try:
            yield server.server_port
        finally:
            server.shutdown()


def tls_proxy(folder, name, upstream_port, prefix):
    """Yields its port. Like a usual proxy it passes on `Host`, names the scheme and strips its path."""
    pem = folder / "proxy.pem"
    request = f"req -x509 -newkey ec -pkeyopt ec_paramgen_curve:P-256 -nodes -subj /CN={name}"
    subprocess.run([need("openssl"), *request.split(), "-keyout", pem, "-out", pem], check=True)
    tls = ssl.create_default_context(ssl.Purpose.CLIENT_AUTH)
    tls.load_cert_chain(pem)

    class Proxy(QuietHandler):
        def do_GET(self):
            if not self.path.startswith(f"{prefix}/"):
                return self.answer(404, [], b"")
            body = self.rfile.read(int(self.headers.get("content-length", 0)))
            upstream = HTTPConnection("127.0.0.1", upstream_port)
            headers = {**self.headers, "X-Forwarded-Proto": "https"}
            upstream.request(self.command, self.path.removeprefix(prefix), body or None, headers)
            response = upstream.getresponse()
            self.answer(response.status, response.getheaders(), response.read())
            upstream.close()

        do_POST = do_GET

    return _serving(Proxy, tls)


def other_site(cookies):
    """Yields its port. It serves an empty page, and adds to `cookies` those that it is sent."""

    class Page(QuietHandler):
        def do_GET(self):
            cookies.append(self.headers.get("cookie", ""))
            self.answer(200, [("content-type", "text/html")], b"<!doctype html><body>")

    return _serving(Page)
