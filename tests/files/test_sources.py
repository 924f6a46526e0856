import socket
import threading
import traceback
from http.server import BaseHTTPRequestHandler, HTTPServer

import av
import cv2
import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from bem.media.read_ahead import read_ahead
from bem.media.sources import Source, SourceError, name_of, redact
from tests.files.media import SCENE, scene_pictures, write_images, write_video


def read(location, fps=None, **limits):
    with Source(location, fps) as source:
        return list(source.frames(**limits))


def test_a_video_has_its_own_times_unless_a_rate_is_given(tmp_path):
    video = write_video(tmp_path / "gate: 100%d.mp4", scene_pictures(4))
    with Source(video) as source:
        assert (source.name, source.count, source.live) == ("gate: 100%d", 4, False)
        frames = list(source.frames())
    assert [(frame.seq, frame.ts_ms) for frame in frames] == [(0, 0), (1, 200), (2, 400), (3, 600)]
    assert cv2.absdiff(frames[0].image, SCENE.picture(0)).mean() < 6
    assert [frame.ts_ms for frame in read(video, fps=20)] == [0, 50, 100, 150]


def test_a_title_that_is_not_utf_8_does_no_harm(tmp_path):
    with av.open(tmp_path / "a.mkv", "w") as container:
        container.metadata["title"] = "Entree"
        stream = container.add_stream("h264", 5, width=256, height=192)
        container.mux(stream.encode(av.VideoFrame.from_ndarray(SCENE.picture(0), "bgr24")) + stream.encode())
    (tmp_path / "a.mkv").write_bytes((tmp_path / "a.mkv").read_bytes().replace(b"Entree", b"Entr\xe9e"))
    assert len(read(tmp_path / "a.mkv")) == 1


def test_rate_and_size_are_capped(tmp_path):
    frames = read(write_video(tmp_path / "a.mkv", scene_pictures(50), fps=25), max_fps=10, max_side=128)
    assert [frame.seq for frame in frames] == list(range(20))
    assert frames[0].image.shape == (96, 128, 3)


@pytest.mark.parametrize(("degrees", "corner"), [(90, (-1, 0)), (180, (-1, -1)), (-90, (0, -1))])
def test_a_video_is_turned_upright(tmp_path, degrees, corner):
    picture = np.zeros((48, 64, 3), np.uint8)
    picture[:16, :16] = 255
    with av.open(tmp_path / "phone.mp4", "w") as container:
        stream = container.add_stream("h264", 5, width=64, height=48)
        stream.set_display_rotation(degrees)  # counter-clockwise
        container.mux(stream.encode(av.VideoFrame.from_ndarray(picture, "bgr24")) + stream.encode())
    [frame] = read(tmp_path / "phone.mp4")
    assert frame.image.shape[:2] == ((48, 64) if degrees == 180 else (64, 48))
    assert frame.image[corner].min() > 200


def test_a_folder_is_read_in_natural_order_with_its_bytes_untouched(tmp_path):
    names = ["Img1.JPG", "img2.png", "IMG10.jpeg"]
    for name in [*names, "._img1.jpg", "notes.txt"]:
        (tmp_path / name).write_bytes(name.encode())
    cv2.imwrite(str(tmp_path / "img11.bmp"), SCENE.picture(0))
    *untouched, bitmap = read(tmp_path)
    assert [frame.image.decode() for frame in untouched] == names
    assert np.array_equal(bitmap.image, SCENE.picture(0))


def test_a_name_that_says_nothing_gives_way_to_its_folder(tmp_path):
    assert name_of(str(tmp_path / "yard" / "video.mp4")) == "yard"
    assert name_of(str(write_images(tmp_path / "lobby" / "img1", []))) == "lobby"


@pytest.mark.parametrize(
    ("name", "content", "cause"),
    [
        ("gone.mp4", None, "no such file"),
        ("empty.mp4", b"", "cannot open"),
        ("gt.txt", b"1,2,3,4,5,6\n" * 500, "holds no video"),
        ("", None, "holds no images"),
    ],
)
def test_what_is_no_footage_is_refused(tmp_path, name, content, cause):
    if content is not None:
        (tmp_path / name).write_bytes(content)
    with pytest.raises(SourceError, match=cause):
        read(tmp_path / name)


def test_http_mjpeg_is_passed_on_untouched():
    jpegs = [cv2.imencode(".jpg", picture)[1].tobytes() for picture in scene_pictures(3)]

    class Webcam(BaseHTTPRequestHandler):
        def do_GET(self):
            self.send_response(200)
            self.send_header("Content-Type", "multipart/x-mixed-replace; boundary=frame")
            self.end_headers()
            for jpeg in jpegs:
                head = b"--frame\r\nContent-Type: image/jpeg\r\nContent-Length: %d\r\n\r\n" % len(jpeg)
                self.wfile.write(head + jpeg + b"\r\n")

    with HTTPServer(("127.0.0.1", 0), Webcam) as server:
        threading.Thread(target=server.handle_request, daemon=True).start()
        with Source(f"http://127.0.0.1:{server.server_port}/live", timeout=60) as source:
            assert [frame.image for _, frame in zip(jpegs, source.frames(), strict=False)] == jpegs


@pytest.mark.parametrize("scheme", ["rtsp", "http"])
def test_a_silent_camera_times_out_and_its_password_stays_secret(scheme):
    password = "s3cret"
    with socket.create_server(("127.0.0.1", 0)) as silent, pytest.raises(SourceError) as raised:
        Source(f"{scheme}://admin:{password}@127.0.0.1:{silent.getsockname()[1]}/a", timeout=0.2)
    assert "timed out" in str(raised.value)
    assert password not in "".join(traceback.format_exception(raised.value))


@settings(derandomize=True, max_examples=300, deadline=None)
@given(
    st.text("@:/?#&=%1a", max_size=5),
    st.text("@:/?#&=%1a", max_size=5),
    st.sampled_from(
        [
            "rtsp://admin:{}@camera/live",
            "rtsp://admin:{}@camera:554/live?channel=1",
            "http://camera/video?user=a&pwd={}",
            "http://camera:81/video?user=a&key={}",
            "rtsp://camera:554/user=admin_password={}_channel=1",
        ]
    ),
)
def test_no_part_of_a_password_is_shown(before, after, url):
    assert "X" not in redact(url.format(f"X{before}X{after}X"))
    assert "X" not in redact(url.format(f"{before}X{after}"))


def test_reading_ahead_keeps_order_and_errors():
    def items():
        yield from [None, *range(9)]
        raise SourceError("broke")

    seen = []
    with pytest.raises(SourceError, match="broke"):
        seen.extend(read_ahead(items()))
    assert seen == [None, *range(9)]
