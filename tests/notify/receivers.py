"""A web server, an MQTT broker and a mail server on loopback, which keep what they are sent."""

import email
import email.policy
import getpass
import json
import threading
from collections import defaultdict
from contextlib import contextmanager
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

from aiosmtpd.controller import Controller
from paho.mqtt.client import Client
from paho.mqtt.enums import CallbackAPIVersion

from tests.operate.helpers import Process, accepts
from tests.programs import need
from tests.support import free_port, wait_for


class Hooks(ThreadingHTTPServer):
    """`answers[path](body)` gives the status, which is otherwise 200."""

    def __init__(self, tls=None):
        super().__init__(("127.0.0.1", 0), HookHandler)
        if tls:
            self.socket = tls.wrap_socket(self.socket, server_side=True)
        self.url = f"http{'s' if tls else ''}://127.0.0.1:{self.server_port}"
        self.answers, self.taken, self.headers = {}, defaultdict(list), {}
        threading.Thread(target=self.serve_forever, args=(0.05,), daemon=True).start()

    def __exit__(self, *_):
        self.shutdown()
        self.server_close()

    def ids(self, path):
        return [body["event_id"] for body in self.taken[path]]


class HookHandler(BaseHTTPRequestHandler):
    def do_POST(self):
        body = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
        path = self.path.split("/")[1]
        status = self.server.answers.get(path, lambda _: 200)(body)
        self.server.headers[path] = self.headers
        if status == 200:
            self.server.taken[path].append(body)
        self.send_response(status)
        self.send_header("Location", "/elsewhere")
        self.end_headers()

    def log_message(self, *_):
        pass


@contextmanager
def mosquitto(folder, certificate=None):
    """Its port, its port with TLS, and the messages by topic. Only topics under bem/ are allowed."""
    port, tls_port, taken = free_port(), free_port(), defaultdict(list)
    (folder / "acl").write_text("topic readwrite bem/#\n")
    lines = [f"user {getpass.getuser()}", "allow_anonymous true", f"acl_file {folder / 'acl'}"]
    lines += [f"listener {port} 127.0.0.1"]
    if certificate:
        lines += [f"listener {tls_port} 127.0.0.1", f"certfile {certificate}", f"keyfile {certificate}"]
    (folder / "mosquitto.conf").write_text("\n".join(lines) + "\n")
    with Process([need("mosquitto"), "-c", folder / "mosquitto.conf"]) as server:
        server.wait_for(lambda: accepts(port), "mosquitto")
        client, subscribed = Client(CallbackAPIVersion.VERSION2), threading.Event()
        client.on_message = lambda _client, _data, got: taken[got.topic].append(json.loads(got.payload))
        client.on_subscribe = lambda *_: subscribed.set()
        client.connect("127.0.0.1", port)
        client.subscribe("bem/#", qos=1)
        client.loop_start()
        wait_for(subscribed.is_set, "the subscription")
        try:
            yield port, tls_port, taken
        finally:
            client.disconnect()
            client.loop_stop()


@contextmanager
def mail_server():
    """Its port, and the mails."""
    mails = []

    class Handler:
        async def handle_DATA(self, _server, _session, envelope):
            mails.append(email.message_from_bytes(envelope.content, policy=email.policy.default))
            return "250 OK"

    server = Controller(Handler(), "127.0.0.1", free_port(), server_hostname="localhost", ready_timeout=60)
    server.start()
    try:
        yield server.port, mails
    finally:
        server.stop()
