"""Cameras on the network, as they really behave. Every server here is the test's own."""

import hashlib
import re
import socket
import ssl
import subprocess
import threading
import traceback
from contextlib import ExitStack, suppress
from functools import partial
from http.server import SimpleHTTPRequestHandler, ThreadingHTTPServer
from itertools import count, islice

import cv2
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from bem.errors import SourceError
from bem.media.mjpeg import split_jpegs
from bem.media.options import SourceOptions
from bem.media.sources import Source
from tests.files.media import SCENE, encode, scene_pictures
from tests.operate.helpers import RtspCamera
from tests.programs import need
from tests.support import wait_for

JPEGS = [cv2.imencode(".jpg", picture)[1].tobytes() for picture in scene_pictures(3)]


def take(url, frames=3, max_fps=None, **options):
    with Source(url, timeout=60, options=SourceOptions(**options)) as source:
        return list(islice(source.frames(max_fps=max_fps), frames))


def refusal(url, **options):
    with pytest.raises(SourceError) as raised:
        take(url, **options)
    assert "s3cret" not in "".join(traceback.format_exception(raised.value)).replace(url, "")
    return str(raised.value)


@pytest.fixture
def serve(tmp_path):
    """Starts a server of tmp_path's files, or of what `answer(headers)` gives: status, headers and body."""

    def start(answer=None, certificate=None):
        class Camera(SimpleHTTPRequestHandler):
            def do_GET(self):
                if answer is None:
                    return super().do_GET()
                status, headers, body = answer(self.headers)
                self.send_response(status)
                for name, value in headers.items():
                    self.send_header(name, value)
                self.end_headers()
                self.wfile.write(body)

        server = stack.enter_context(
            ThreadingHTTPServer(("127.0.0.1", 0), partial(Camera, directory=tmp_path))
        )
        if certificate:
            context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
            context.load_cert_chain(certificate, certificate.with_suffix(".key"))
            server.socket = context.wrap_socket(server.socket, server_side=True)
        threading.Thread(target=server.serve_forever, args=(0.01,)).start()
        stack.callback(server.shutdown)
        return f"{'https' if certificate else 'http'}://127.0.0.1:{server.server_port}"

    with ExitStack() as stack:
        yield start


@pytest.fixture(scope="module")
def certificates(tmp_path_factory):
    """`own` and `other` are self-signed, as cameras come. `authority` has signed the last two."""
    folder = tmp_path_factory.mktemp("certificates")
    signed = ["-CA", "authority.pem", "-CAkey", "authority.key", "-addext", "basicConstraints=CA:FALSE"]
    extras = {
        **{"own": [], "other": [], "authority": [], "elsewhere": signed},
        "signed": [*signed, "-addext", "subjectAltName=IP:127.0.0.1"],
    }
    for name, extra in extras.items():
        request = f"req -x509 -newkey rsa:2048 -nodes -subj /CN={name} -keyout {name}.key -out {name}.pem"
        subprocess.run(
            [need("openssl"), *request.split(), *extra], cwd=folder, check=True, capture_output=True
        )
    return {name: folder / f"{name}.pem" for name in extras}


@pytest.mark.parametrize(
    ("boundary", "part"),
    [
        ("frame", b"--frame\r\nContent-Type: image/jpeg\r\nContent-Length: %(length)d\r\n\r\n%(jpeg)b\r\n"),
        ("frame", b"--frame\r\nContent-Type: image/jpeg; charset=UTF-8\r\n\r\n%(jpeg)b\r\n"),
        ("--frame", b"--frame\nContent-type: image/jpeg\n\n%(jpeg)b"),
        ("frame", b"other\r\nContent-Length: 7\r\n\r\n%(jpeg)b\r\n\r\n"),
    ],
)
def test_mjpeg_is_passed_on_untouched_however_it_is_framed(serve, boundary, part):
    body = b"".join(part % {b"length": len(jpeg), b"jpeg": jpeg} for jpeg in JPEGS)
    url = serve(lambda _: (200, {"Content-Type": f"multipart/x-mixed-replace;boundary={boundary}"}, body))
    assert [frame.image for frame in take(url, frames=9)] == JPEGS


@settings(derandomize=True, deadline=None)
@given(st.integers(1, 3000))
def test_mjpeg_is_split_rightly_in_pieces_of_any_size(size):
    thumbnail = b"Exif\0\0" + JPEGS[1][:700] + b"\xff\xd9"
    with_thumbnail = JPEGS[0][:2] + b"\xff\xe1" + (len(thumbnail) + 2).to_bytes(2) + thumbnail + JPEGS[0][2:]
    stream = b"--\xff" + with_thumbnail + b"\r\n--" + JPEGS[1][:2000] + JPEGS[2] + b"\r\n"
    chunks = (stream[at : at + size] for at in range(0, len(stream), size))
    assert list(split_jpegs(chunks)) == [with_thumbnail, JPEGS[1][:2000], JPEGS[2]]


@pytest.mark.parametrize(("suffix", "kind"), [(".jpg", "image/jpeg"), (".png", "application/octet-stream")])
def test_a_snapshot_address_is_polled(serve, suffix, kind):
    files, asked = [cv2.imencode(suffix, picture)[1].tobytes() for picture in scene_pictures(5)], count()
    frames = take(serve(lambda _: (200, {"Content-Type": kind}, files[next(asked)])), frames=5, max_fps=20)
    assert [frame.image for frame in frames] == files
    assert all(frame.ts_ms >= 50 * frame.seq for frame in frames)


def behind_sha_256(kind, body):
    def sha(text):
        return hashlib.sha256(text.encode()).hexdigest()

    def answer(headers):
        sent = dict(re.findall(r'(\w+)="?([^",]+)', headers.get("Authorization", "")))
        if "nc" in sent:
            parts = (
                sha("admin:camera:s3cret@1"),
                "n",
                sent["nc"],
                sent["cnonce"],
                "auth",
                sha(f"GET:{sent['uri']}"),
            )
            if sent["response"] == sha(":".join(parts)):
                return 200, {"Content-Type": kind, "Content-Length": len(body)}, body
        return (
            401,
            {"WWW-Authenticate": 'Digest realm="camera", nonce="n", qop="auth", algorithm=SHA-256'},
            b"",
        )

    return answer


def test_a_login_by_sha_256_works(serve, tmp_path):
    url = serve(behind_sha_256("image/jpeg", JPEGS[0]))
    assert len(take(url.replace("//", "//admin:s3cret%401@"))) == 3
    assert "check the user and the password" in refusal(url.replace("//", "//admin:s3cret@"))
    url = serve(behind_sha_256("video/mp2t", encode(tmp_path / "a.ts", scene_pictures(3)).read_bytes()))
    url = url.replace("//", "//admin:s3cret%401@")
    assert len(take(url)) == 3


def test_a_basic_login_is_sent_when_it_is_asked_for(serve):
    def answer(headers):
        right = headers["Authorization"] == "Basic YWRtaW46czNjcmV0"
        return (200, {}, JPEGS[0]) if right else (401, {"WWW-Authenticate": 'Basic realm="camera"'}, b"")

    assert len(take(serve(answer).replace("//", "//admin:s3cret@"))) == 3


@pytest.mark.parametrize("algorithm", ["SHA-256", "MD5"])
def test_an_rtsp_camera_that_refuses_the_login_is_explained(algorithm):
    def refuse(server):
        with suppress(OSError):
            while True:
                with server.accept()[0] as connection:
                    while sequence := re.search(rb"CSeq: \d+", connection.recv(4096)):
                        challenge = f'WWW-Authenticate: Digest realm="a", nonce="n", algorithm="{algorithm}"'
                        lines = "RTSP/1.0 401 Unauthorized", sequence[0].decode(), challenge, "\r\n"
                        connection.sendall("\r\n".join(lines).encode())

    with socket.create_server(("127.0.0.1", 0)) as server:
        threading.Thread(target=refuse, args=(server,), daemon=True).start()
        assert "refused the login" in refusal(f"rtsp://admin:s3cret@127.0.0.1:{server.getsockname()[1]}/a")


@pytest.mark.parametrize("scheme", ["rtsp", "http", "rtsps", "https"])
def test_a_silent_camera_times_out_and_its_password_stays_secret(scheme):
    password = "s3cret"
    with socket.create_server(("127.0.0.1", 0)) as silent, pytest.raises(SourceError) as raised:
        Source(f"{scheme}://a:{password}@127.0.0.1:{silent.getsockname()[1]}/a?pwd={password}", timeout=0.2)
    assert "timed out" in str(raised.value)
    assert password not in "".join(traceback.format_exception(raised.value))


@pytest.mark.parametrize("name", ["a.jpg", "a.ts", "a.m3u8"])
def test_https_checks_the_certificate(serve, certificates, tmp_path, name):
    (tmp_path / "a.jpg").write_bytes(JPEGS[0])
    encode(tmp_path / "a.ts", scene_pictures(30))
    encode(tmp_path / "a.m3u8", scene_pictures(30), hls_time="1", hls_list_size="0")
    own, signed, elsewhere = (
        f"{serve(certificate=certificates[n])}/{name}" for n in ("own", "signed", "elsewhere")
    )
    frames = 3 if name == "a.jpg" else 30
    assert "not trusted" in refusal(own) and "ca_file" in refusal(own, ca_file=certificates["other"])
    assert "mismatch" in refusal(elsewhere, ca_file=certificates["authority"])
    assert "PEM" in refusal(own, ca_file=tmp_path / "a.jpg")
    assert len(take(own, frames, ca_file=certificates["own"])) == frames
    assert len(take(signed, frames, ca_file=certificates["authority"])) == frames
    assert len(take(own, frames, verify_tls=False)) == frames


def test_hls_checks_the_certificate_of_its_segments_too(serve, certificates, tmp_path):
    stranger = serve(certificate=certificates["other"])
    encode(tmp_path / "a.m3u8", scene_pictures(10), hls_base_url=f"{stranger}/")
    playlist = f"{serve(certificate=certificates['own'])}/a.m3u8"
    assert "certificate" in refusal(playlist, ca_file=certificates["own"])


def when_it_streams(url, **options):
    def frames():
        try:
            return take(url, **options)
        except SourceError as error:
            assert "404" in str(error)  # the stream has not started yet

    return wait_for(frames, "the camera's stream")


def test_rtsps_checks_the_certificate(certificates, tmp_path):
    with RtspCamera(tmp_path, SCENE.picture, 20, certificate=certificates["own"]) as camera:
        assert len(when_it_streams(camera.url, ca_file=certificates["own"])) == 3
        assert "not trusted" in refusal(camera.url)


def test_a_camera_that_speaks_only_udp(tmp_path):
    with RtspCamera(tmp_path, SCENE.picture, 20, transport="udp") as camera:
        assert len(when_it_streams(camera.url)) == 3
