"""Plays streams as RTSP cameras on loopback. It knows just enough of RTSP for FFmpeg to read them."""

import struct
import threading
import time
from collections.abc import Sequence
from contextlib import suppress
from itertools import count, takewhile
from socketserver import StreamRequestHandler, ThreadingTCPServer
from typing import Self

from bem_cli.bench.h264 import Stream

PAYLOAD_TYPE, CLOCK_HZ = 96, 90_000
DESCRIPTION = (
    "v=0\r\no=- 0 0 IN IP4 127.0.0.1\r\ns=bench\r\nt=0 0\r\n"
    f"m=video 0 RTP/AVP {PAYLOAD_TYPE}\r\na=rtpmap:{PAYLOAD_TYPE} H264/{CLOCK_HZ}\r\n"
    f"a=fmtp:{PAYLOAD_TYPE} packetization-mode=1\r\n"
)


class RtspCameras(ThreadingTCPServer):
    """The cameras take the streams in turn. Unless `paced`, they send as fast as they are read."""

    daemon_threads, request_queue_size = True, 1024

    def __init__(self, streams: Sequence[Stream], paced: bool) -> None:
        super().__init__(("127.0.0.1", 0), _Viewer)
        self.streams, self.paced = streams, paced

    def url(self, camera: int) -> str:
        return f"rtsp://127.0.0.1:{self.server_address[1]}/{camera}"

    def __enter__(self) -> Self:
        threading.Thread(target=self.serve_forever, daemon=True).start()
        return self

    def __exit__(self, *_: object) -> None:
        self.shutdown()
        self.server_close()


class _Viewer(StreamRequestHandler):
    server: RtspCameras
    disable_nagle_algorithm = True

    def handle(self) -> None:
        with suppress(OSError, ValueError, KeyError):  # it has left, or is not one of ours
            while True:
                request, *headers = takewhile(bool, (line.decode().strip() for line in self.rfile))
                method, url, _ = request.split()
                self._answer(method, dict(header.split(": ", 1) for header in headers)["CSeq"])
                if method == "PLAY":
                    self._play(int(url.split("/")[3]))

    def _answer(self, method: str, number: str) -> None:
        body = DESCRIPTION if method == "DESCRIBE" else ""
        # The timeout is so long that the viewer sends nothing to keep the session alive.
        lines = ["RTSP/1.0 200 OK", f"CSeq: {number}", "Session: 1;timeout=86400"]
        lines += ["Transport: RTP/AVP/TCP;unicast;interleaved=0-1"] * (method == "SETUP")
        self.wfile.write("\r\n".join([*lines, f"Content-Length: {len(body)}", "", body]).encode())

    def _play(self, camera: int) -> None:
        copy, index = divmod(camera, len(self.server.streams))
        stream, numbers, began = self.server.streams[index], count(), time.monotonic()
        first = stream.key_frames[copy % len(stream.key_frames)]  # so that copies do not move in step
        for shown in count():
            payloads = stream.frames[(first + shown) % len(stream.frames)]
            stamp, packets = round(shown / stream.fps * CLOCK_HZ) % 2**32, []
            for place, payload in enumerate(payloads, 1):
                kind = PAYLOAD_TYPE | 0x80 * (place == len(payloads))  # the mark of a frame's end
                header = struct.pack(">BBHII", 0x80, kind, next(numbers) % 2**16, stamp, 1)
                packets += [struct.pack(">cBH", b"$", 0, len(header) + len(payload)), header, payload]
            if self.server.paced:
                time.sleep(max(began + shown / stream.fps - time.monotonic(), 0))
            self.wfile.write(b"".join(packets))
