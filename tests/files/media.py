"""Small videos, image folders and commands for tests."""

import json
from contextlib import closing

import av
import cv2
from click.testing import CliRunner

from bem.media.drawing import VideoWriter
from bem.simulation import Figure, Poster, Scene
from bem_cli.main import main
from tests.detectors.models import real_model

IMGSZ = 256
LEARNED_S = 16
"""By now the poster is suppressed, and the walker is in view."""
SCENE = Scene(
    seed=1,
    size=(256, 192),
    fps=5,
    figures=[Figure([(LEARNED_S - 3, -30, 185), (LEARNED_S + 4, 130, 185)], height=110, look=0)],
    posters=[Poster(212, 100, height=86)],
)
FRAMES = 5 * (LEARNED_S + 4)


def write_video(path, pictures, fps=5):
    with closing(VideoWriter(path, fps)) as film:
        for index, picture in enumerate(pictures):
            film.write(picture, round(1000 * index / fps))
    return path


def encode(path, pictures, fps=5, pixel_aspect=None, **muxer_options):
    """H.264 with B-frames and a key frame each second, in the container that the name asks for."""
    with av.open(path, "w", container_options=muxer_options) as container:
        stream = container.add_stream(
            "h264", fps, {"x264-params": f"bframes=2:b-adapt=0:keyint={fps}:scenecut=0"}
        )
        encoder = stream.codec_context
        if pixel_aspect:
            encoder.sample_aspect_ratio = pixel_aspect
        for index, picture in enumerate(pictures):
            if not index:
                encoder.height, encoder.width = picture.shape[:2]
            container.mux(stream.encode(av.VideoFrame.from_ndarray(picture, "bgr24")))
        container.mux(stream.encode())
    return path


def write_images(folder, pictures, name="frame{}.png"):
    folder.mkdir(parents=True, exist_ok=True)
    for index, picture in enumerate(pictures):
        cv2.imwrite(str(folder / name.format(index)), picture)
    return folder


def scene_pictures(count=FRAMES):
    return map(SCENE.picture, range(count))


def bem(command, *arguments, fails=False):
    """Runs a command with a real model. A failure must be one line."""
    options = [command, "--model", real_model(), "--imgsz", IMGSZ, *arguments]
    result = CliRunner().invoke(main, list(map(str, options)), catch_exceptions=False)
    assert result.exit_code == int(fails), result.output
    assert not fails or result.stderr.splitlines()[-1].startswith("Error: ")
    return result


def read_lines(path):
    return [json.loads(line) for line in path.read_text("utf-8").splitlines()]
