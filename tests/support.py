"""Runs the product as its users do."""

import json
import os
import socket
import subprocess
import sys
import tempfile
import time
import urllib.error
import urllib.request
import uuid
from contextlib import closing
from datetime import datetime
from pathlib import Path

from pydantic import SecretStr
from pydantic_core import to_jsonable_python

from bem_actors.kafka import clients
from bem_actors.settings import Settings

BEM = [str(Path(sys.executable).with_name("bem"))]
SHARED = Path(__file__).parents[2] / "shared"
PATIENCE_S = 300


def wait_for(condition, what, limit_s=PATIENCE_S):
    """The condition's first true value."""
    deadline = time.monotonic() + limit_s
    while not (value := condition()):
        assert time.monotonic() < deadline, f"Gave up waiting for {what}"
        time.sleep(0.1)
    return value


def free_port():
    with socket.create_server(("127.0.0.1", 0)) as probe:
        return probe.getsockname()[1]


def isolated_settings(broker, **changes):
    """Settings with topics and a group that no other test has."""
    name = f"t{uuid.uuid4().hex[:8]}"
    values = {"bootstrap": broker.bootstrap, "topic_prefix": name, "group": name, "metrics_port": free_port()}
    if (SHARED / "models").is_dir():
        values["models"] = SHARED / "models"
    return Settings(**values | changes)


def environment(settings):
    """The variables under which a `bem` command has these settings."""

    def plain(value):
        return value.get_secret_value() if isinstance(value, SecretStr) else to_jsonable_python(value)

    variables = {}
    for name, value in settings.model_dump(exclude_unset=True, exclude_none=True).items():
        text = json.dumps(value, default=plain)
        variables[f"BEM_{name.upper()}"] = str(value) if isinstance(value, str | Path | datetime) else text
    return os.environ | variables


def read(settings, topic, count):
    """The topic's committed messages from its start: at least `count`."""
    messages = []
    with closing(clients.reader(settings, [topic], from_start=True)) as reader:

        def enough():
            for records in reader.poll(200, max_records=100_000).values():
                messages.extend(json.loads(record.value) for record in records)
            return len(messages) >= count

        wait_for(enough, f"{count} messages on {topic}")
    return messages


class RunningService:
    """`bem run` in a process of its own. Entering waits until it is ready."""

    def __init__(self, settings, command=(*BEM, "run")):
        self.settings = settings
        self.port = settings.metrics_port
        self._log = tempfile.NamedTemporaryFile(prefix="bem-run-")  # noqa: SIM115
        self.process = subprocess.Popen(
            command,
            env=environment(settings),
            stdout=self._log,
            stderr=self._log,
            start_new_session=True,
        )

    def __enter__(self):
        try:
            wait_for(self.ready, "the service to be ready")
        except BaseException:
            self.__exit__()
            raise
        return self

    def __exit__(self, *_):
        self.stop()
        print(self.log())
        self._log.close()

    def ready(self):
        return self.waiting_for() is None

    def waiting_for(self):
        assert self.process.poll() is None, self.log()
        try:
            self.get("/readyz")
        except urllib.error.HTTPError as not_ready:
            with not_ready:
                return not_ready.read().decode().strip()
        except OSError:
            return "its port"

    def get(self, path):
        with urllib.request.urlopen(f"http://127.0.0.1:{self.port}{path}", timeout=30) as response:
            return response.read().decode()

    def metrics(self):
        return self.get("/metrics")

    def log(self):
        return Path(self._log.name).read_text()

    def stop(self):
        self.process.terminate()
        try:
            return self.process.wait(PATIENCE_S)
        finally:
            self.process.kill()
