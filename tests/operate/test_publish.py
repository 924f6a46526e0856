import socket
import threading
import time
from collections import defaultdict
from contextlib import suppress
from functools import partial
from http.server import BaseHTTPRequestHandler, SimpleHTTPRequestHandler, ThreadingHTTPServer
from itertools import pairwise

import av
import cv2
import numpy as np
import pytest

from bem_actors.kafka.topics import ensure_topics
from bem_cli.publishing.encode import encode_jpeg
from tests.files.media import encode
from tests.operate.helpers import Process, RtspCamera, bem, records
from tests.support import BEM, environment, isolated_settings


def grey(level, size=(160, 120)):
    return np.full((size[1], size[0], 3), level % 256, np.uint8)


def noise(side):
    return np.random.default_rng(0).integers(0, 256, (side, side, 3), np.uint8)


def picture_of(record):
    return cv2.imdecode(np.frombuffer(record.value, np.uint8), cv2.IMREAD_COLOR)


def header(record, name):
    return int(dict(record.headers)[name])


def frames(settings):
    by_camera = defaultdict(list)
    for record in records(settings, settings.topics.frames):
        by_camera[record.key.decode()].append(record)
    return by_camera


@pytest.fixture
def video(tmp_path):
    """Two seconds at 25 frames a second."""
    with av.open(tmp_path / "yard.mp4", "w") as output:
        stream = output.add_stream("libx264", 25, {"qp": "0"}, width=160, height=120)
        for index in range(50):
            output.mux(stream.encode(av.VideoFrame.from_ndarray(grey(5 * index), "bgr24")))
        output.mux(stream.encode())
    return tmp_path / "yard.mp4"


@pytest.fixture
def mjpeg_url():
    class Camera(BaseHTTPRequestHandler):
        def do_GET(self):
            self.send_response(200)
            self.send_header("Content-Type", "multipart/x-mixed-replace; boundary=frame")
            self.end_headers()
            jpeg = encode_jpeg(grey(90, (2560, 1440)))
            part = b"--frame\r\nContent-Type: image/jpeg\r\nContent-Length: %d\r\n\r\n%b\r\n" % (
                len(jpeg),
                jpeg,
            )
            with suppress(OSError):
                while True:
                    self.wfile.write(part)
                    time.sleep(0.05)

    with ThreadingHTTPServer(("127.0.0.1", 0), Camera) as server:
        threading.Thread(target=server.serve_forever, daemon=True).start()
        yield f"http://127.0.0.1:{server.server_port}/video"
        server.shutdown()


def test_files_arrive_whole_and_in_order(settings, video, tmp_path):
    folder = tmp_path / "stills"
    folder.mkdir()
    for number in (10, 2, 1):
        cv2.imwrite(folder / f"frame{number}.PNG", grey(number))

    done = bem(settings, "publish", "--no-realtime", video, f"north <b>/門={folder}")

    assert done.returncode == 0, done.stderr
    sent = frames(settings)
    assert [r.value for r in sent["north <b>/門"]] == [
        (folder / f"frame{n}.PNG").read_bytes() for n in (1, 2, 10)
    ]
    assert [header(record, "seq") for record in sent["yard"]] == list(range(50))
    assert {header(b, "ts_ms") - header(a, "ts_ms") for a, b in pairwise(sent["yard"])} == {40}
    assert [picture_of(r).mean() for r in sent["yard"]] == pytest.approx(range(0, 250, 5), abs=4)


def test_a_camera_in_the_config_file_has_its_own_caps(settings, video, tmp_path):
    config = tmp_path / "bem.toml"
    cameras = f"a = {{source = '{video}'}}\nb = {{source = '{video}', fps = 10, max_side = 40}}"
    config.write_text(f"[publish]\nmax_side = 80\n[publish.cameras]\n{cameras}\n")

    done = bem(settings, "publish", "--config", config, "--fps", 5, "--no-realtime")

    assert done.returncode == 0, done.stderr
    sent = {name: [picture_of(r).shape for r in batch] for name, batch in frames(settings).items()}
    assert sent == {"a": [(60, 80, 3)] * 10, "b": [(30, 40, 3)] * 20}


@pytest.mark.parametrize("limit_is_ours", [True, False])
def test_a_frame_over_the_limit_is_named_and_stops_nothing(broker, tmp_path, limit_is_ours):
    settings = isolated_settings(broker, max_frame_bytes=10_000)
    ensure_topics(settings)
    if not limit_is_ours:
        settings.max_frame_bytes = 10_000_000
    for name, picture in enumerate([grey(1), noise(300), grey(3)]):
        cv2.imwrite(tmp_path / f"{name}.png", picture)

    done = bem(settings, "publish", f"gate={tmp_path}")

    limit = "10,000" if limit_is_ours else "75,536"
    assert (
        f"frame 1 has {(tmp_path / '1.png').stat().st_size:,} bytes, over the limit of {limit}" in done.stderr
    )
    assert done.returncode == 1
    assert [header(record, "seq") for record in frames(settings)["gate"]] == [0, 2]


@pytest.mark.parametrize(
    ("arguments", "complaint"),
    [
        (["missing.mp4"], "missing.mp4: no such file or folder"),
        (["a=missing.mp4", "a=rtsp://u:hunter2@{}/x"], "two sources have the camera id 'a'"),
        ([f"{'x' * 300}=missing.mp4"], "the limit is 256"),
    ],
)
def test_a_mistake_gets_one_line(settings, refusing, arguments, complaint):
    done = bem(settings, "publish", *(argument.format(refusing) for argument in arguments))
    assert done.returncode == 1
    assert complaint in done.stderr
    assert done.stderr.count("\n") == 1
    assert "hunter2" not in done.stderr


def test_live_cameras_outlast_a_restart_and_a_hung_neighbour(settings, tmp_path, mjpeg_url):
    ensure_topics(settings)
    camera = RtspCamera(tmp_path, grey, fps=20)

    def has(camera_id, count):
        return lambda: len(frames(settings)[camera_id]) >= count

    with socket.create_server(("127.0.0.1", 0)) as hung:
        sources = [
            f"hung=rtsp://127.0.0.1:{hung.getsockname()[1]}/",
            f"gate={camera.url}",
            f"door={mjpeg_url}",
        ]
        with Process([*BEM, "publish", *sources], env=environment(settings)) as publisher:
            with camera:
                publisher.wait_for(has("gate", 10), "frames of the RTSP camera")
            publisher.wait_for(lambda: publisher.output().count("'gate': cannot open") >= 2, "two retries")
            before = frames(settings)
            with camera:
                publisher.wait_for(has("gate", len(before["gate"]) + 10), "the camera to return")
            publisher.wait_for(has("door", len(before["door"]) + 1), "the MJPEG camera to go on")
            assert publisher.stop() == 0

    sent = frames(settings)
    assert [header(record, "seq") for record in sent["gate"]] == list(range(len(sent["gate"])))
    times = [header(record, "ts_ms") for record in sent["gate"]]
    assert times == sorted(times)
    assert picture_of(sent["door"][0]).shape == (1080, 1920, 3)
    assert "trying again in 2 s" in publisher.output()
    assert camera.PASSWORD not in publisher.output()


def test_hls_keeps_its_own_steps_although_it_comes_in_segments(settings, tmp_path):
    encode(tmp_path / "a.m3u8", map(grey, range(20)), fps=5, hls_time="2", hls_list_size="0")
    ensure_topics(settings)
    with ThreadingHTTPServer(
        ("127.0.0.1", 0), partial(SimpleHTTPRequestHandler, directory=tmp_path)
    ) as server:
        threading.Thread(target=server.serve_forever, daemon=True).start()
        source = f"gate=http://127.0.0.1:{server.server_port}/a.m3u8"
        command = [*BEM, "publish", "--aspect", "2:1", "--no-skip-unchanged", source]
        with Process(command, env=environment(settings)) as publisher:
            publisher.wait_for(lambda: len(frames(settings)["gate"]) >= 20, "the frames")
        server.shutdown()
    sent = frames(settings)["gate"][:20]
    # A stall of the machine may lengthen a step. None may be shortened.
    assert min(header(b, "ts_ms") - header(a, "ts_ms") for a, b in pairwise(sent)) == 200
    assert picture_of(sent[0]).shape == (120, 240, 3)
