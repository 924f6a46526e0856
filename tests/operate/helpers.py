"""Processes, and a camera behind a real RTSP server."""

import json
import os
import socket
import subprocess
import tempfile
import threading
import time
from contextlib import closing, suppress
from itertools import count
from pathlib import Path

import av

from bem_actors.kafka import clients
from tests.programs import need
from tests.support import BEM, PATIENCE_S, environment, free_port, wait_for

ROOT = Path(__file__).parents[2]
DEPLOY = ROOT / "deploy"
NAMED_HOST = "cameras.test"
"""The tests' browser takes it for loopback."""
SECRETS = {"WATCH_TOKEN": "a-token-of-some-length", "GRAFANA_PASSWORD": "a-password"}


def compose_config(*files, secrets=SECRETS):
    command = [need("docker-compose"), "--env-file", os.devnull, "--profile=cameras", "--profile=alerts"]
    command += [f"--file={DEPLOY / name}" for name in ("compose.yaml", *files)]
    return subprocess.run(
        [*command, "config", "--format", "json"], env=secrets, capture_output=True, text=True
    )


def bem(settings, *arguments):
    command = [*BEM, *map(str, arguments)]
    return subprocess.run(command, env=environment(settings), capture_output=True, text=True, timeout=600)


def accepts(port):
    with socket.socket() as probe:
        return probe.connect_ex(("127.0.0.1", port)) == 0


def records(settings, topic):
    """All that the topic holds now."""
    found = []
    with closing(clients.reader(settings, [topic], from_start=True)) as reader:
        ends = reader.end_offsets(list(reader.assignment()))
        while any(reader.position(partition) < end for partition, end in ends.items()):
            found += [record for batch in reader.poll(200).values() for record in batch]
    return found


class Process:
    """A program that runs until the block ends, with its output in a file."""

    def __init__(self, command, **options):
        self._log = tempfile.NamedTemporaryFile(prefix="bem-test-")  # noqa: SIM115
        self.popen = subprocess.Popen(list(map(str, command)), stdout=self._log, stderr=self._log, **options)

    def __enter__(self):
        return self

    def __exit__(self, *_):
        self.stop()
        print(self.popen.args[:2], self.output()[-3000:])

    def output(self):
        return Path(self._log.name).read_text()

    def wait_for(self, condition, what):
        def while_alive():
            assert self.popen.poll() is None, self.output()
            return condition()

        return wait_for(while_alive, what)

    def stop(self):
        self.popen.terminate()
        try:
            return self.popen.wait(PATIENCE_S)
        finally:
            self.popen.kill()


class RtspCamera:
    """`picture(index)` as H.264 through mediamtx. It can be switched off and on again."""

    PASSWORD = "hunter2-secret"

    def __init__(self, folder, picture, fps, transport="tcp", certificate=None):
        self._picture, self._fps, self._port = picture, fps, free_port()
        self._transport = transport
        self.url = (
            f"{'rtsps' if certificate else 'rtsp'}://viewer:{self.PASSWORD}@127.0.0.1:{self._port}/gate"
        )
        permissions = [{"action": "read"}, {"action": "publish"}]
        config = {
            **dict.fromkeys(["rtmp", "hls", "webrtc", "srt", "api", "metrics", "pprof", "playback"], False),
            "rtspAddress": f"127.0.0.1:{self._port}",
            "rtspTransports": [transport],
            "authInternalUsers": [{"user": "viewer", "pass": self.PASSWORD, "permissions": permissions}],
            "paths": {"gate": {}},
        }
        if transport == "udp":
            port = free_port() & ~1
            config |= {"rtpAddress": f"127.0.0.1:{port}", "rtcpAddress": f"127.0.0.1:{port + 1}"}
        if certificate:
            config |= {"rtspEncryption": "strict", "rtspsAddress": config["rtspAddress"]}
            config |= {
                "rtspServerCert": str(certificate),
                "rtspServerKey": str(certificate.with_suffix(".key")),
            }
        (folder / "mediamtx.yml").write_text(json.dumps(config))
        self._command = [need("mediamtx"), folder / "mediamtx.yml"]

    def __enter__(self):
        self._server = Process(self._command)
        self._server.wait_for(lambda: accepts(self._port), "mediamtx")
        self._filming = threading.Thread(target=self._film, daemon=True)
        self._filming.start()
        return self

    def __exit__(self, *_):
        self._server.stop()
        self._filming.join(PATIENCE_S)

    def _film(self):
        options = {"preset": "ultrafast", "tune": "zerolatency", "g": str(self._fps), "threads": "1"}
        with (
            suppress(av.FFmpegError),  # the server was stopped
            av.open(
                self.url, "w", format="rtsp", options={"rtsp_transport": self._transport, "tls_verify": "0"}
            ) as output,
        ):
            stream = output.add_stream("libx264", self._fps, options)
            stream.codec_context.height, stream.codec_context.width = self._picture(0).shape[:2]
            for index in count():
                output.mux(stream.encode(av.VideoFrame.from_ndarray(self._picture(index), "bgr24")))
                time.sleep(1 / self._fps)
